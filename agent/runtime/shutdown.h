#pragma once

#include <stop_token>

namespace jvmwatch {

// Stop is requested when the JVM exits. A thread that blocks registers a std::stop_callback to wake itself.
inline std::stop_source& get_shutdown_source() {
  static auto* const source = new std::stop_source;  // Never destroyed: other threads still run during exit()
  return *source;
}

}  // namespace jvmwatch
