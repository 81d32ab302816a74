// For LD_PRELOAD: blocks writes to event segments while the file "block-writes" exists in the working directory.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

extern "C" [[gnu::visibility("default")]] ssize_t write(int fd, const void* bytes, size_t size) {
  std::array<char, 64> link{};
  std::array<char, 4096> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
  if (readlink(link.data(), path.data(), path.size() - 1) > 0 && std::strstr(path.data(), "/events-") != nullptr) {
    while (access("block-writes", F_OK) == 0) usleep(10'000);
  }
  return syscall(SYS_write, fd, bytes, size);
}
