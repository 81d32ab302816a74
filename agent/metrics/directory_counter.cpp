#include "agent/metrics/directory_counter.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace jvmwatch {

std::optional<int64_t> DirectoryCounter::advance_scan(Duration cpu_budget) {
  const ThreadCpuTime deadline = ThreadCpuClock::now() + cpu_budget;
  alignas(dirent) std::array<char, 8192> entries{};
  long size = 0;
  while ((size = syscall(SYS_getdents64, directory_.get(), entries.data(), entries.size())) > 0) {
    for (long offset = 0; offset < size; offset += reinterpret_cast<const dirent*>(&entries[offset])->d_reclen) {
      ++partial_count_;
    }
    // A buffer that is less than half full ends the directory.
    if (size > std::ssize(entries) / 2 && ThreadCpuClock::now() >= deadline) return count_;
  }
  constexpr int64_t kDotEntryCount = 2;
  count_ =
      size == 0 && partial_count_ >= kDotEntryCount ? std::optional(partial_count_ - kDotEntryCount) : std::nullopt;
  partial_count_ = 0;
  lseek(directory_.get(), 0, SEEK_SET);
  return count_;
}

}  // namespace jvmwatch
