#pragma once

#include <array>
#include <mutex>

#include "os/file.h"

namespace jvmwatch {

// Reserves descriptor numbers, so that a server can accept connections at the process's descriptor limit. Thread-safe;
// its mutex is a leaf lock.
class SpareDescriptors {
 public:
  // Call at start-up, and directly after a connection is closed, before another thread takes its number.
  void refill() noexcept;

  // Like accept4(), but closes a spare if no descriptor is free. Sets errno if the result is invalid.
  FileDescriptor accept_connection(int listener, int flags);

 private:
  std::mutex mutex_;
  std::array<FileDescriptor, 2> spares_;  // The second covers a number that another thread has taken
};

}  // namespace jvmwatch
