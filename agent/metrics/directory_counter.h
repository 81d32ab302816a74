#pragma once

#include <optional>

#include "base/time.h"
#include "os/file.h"

namespace jvmwatch {

// Counts the entries of an open directory. The scan of a large one is spread over several calls. Not thread-safe.
class DirectoryCounter {
 public:
  explicit DirectoryCounter(const FileDescriptor& directory) : directory_(directory) {}

  // Continues the scan for about `cpu_budget`. Returns the count of the last complete scan, if there has been one.
  std::optional<int64_t> advance_scan(Duration cpu_budget);

 private:
  const FileDescriptor& directory_;
  int64_t partial_count_ = 0;
  std::optional<int64_t> count_;
};

}  // namespace jvmwatch
