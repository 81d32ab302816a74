#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "exporters/tls/tls_context.h"

struct ssl_st;

namespace jvmwatch {

// One end of a TLS connection. It does no I/O, so it neither blocks nor raises SIGPIPE: after each call, the caller
// sends take_output() to the peer. One thread at a time may use it.
class TlsSession {
 public:
  // A client accepts only a certificate for `server_host`, which is a DNS name or an IP address.
  explicit TlsSession(std::shared_ptr<const TlsContext> context, const std::string& server_host = "");

  // Advances the handshake, and returns the application data in `ciphertext`. A client starts with an empty one.
  Result<std::string> decrypt(std::string_view ciphertext);

  // Requires is_established().
  Result<> encrypt(std::string_view plaintext);
  void shut_down();

  std::string take_output();
  bool is_established() const { return is_established_; }
  bool is_closed_by_peer() const;
  const std::shared_ptr<const TlsContext>& get_context() const { return context_; }

 private:
  std::shared_ptr<const TlsContext> context_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  bool is_established_ = false;
};

}  // namespace jvmwatch
