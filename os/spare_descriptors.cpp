#include "os/spare_descriptors.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>

namespace jvmwatch {

void SpareDescriptors::refill() noexcept {
  const std::lock_guard lock(mutex_);
  for (FileDescriptor& spare : spares_) {
    if (!spare) spare = FileDescriptor(open("/", O_PATH | O_CLOEXEC));
  }
}

FileDescriptor SpareDescriptors::accept_connection(int listener, int flags) {
  int connection = accept4(listener, nullptr, nullptr, flags);
  if (connection >= 0 || errno != EMFILE) return FileDescriptor(connection);
  const std::lock_guard lock(mutex_);
  for (FileDescriptor& spare : spares_) {
    if (!spare) continue;
    spare = {};
    connection = accept4(listener, nullptr, nullptr, flags);
    if (connection >= 0 || errno != EMFILE) break;
  }
  return FileDescriptor(connection);
}

}  // namespace jvmwatch
