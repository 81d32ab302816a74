#pragma once

#include <cstdint>
#include <format>
#include <string>

namespace jvmwatch {

struct HostAndPort {
  std::string host;
  uint16_t port = 0;
};

// "HOST:PORT", with brackets around an IPv6 address.
inline std::string format_host_and_port(const HostAndPort& address) {
  return std::format("{}:{}", address.host.contains(':') ? "[" + address.host + "]" : address.host, address.port);
}

}  // namespace jvmwatch
