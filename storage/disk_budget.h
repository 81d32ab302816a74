#pragma once

#include <cstdint>

#include "os/file.h"

namespace jvmwatch {

// Removes files from this user's runs until the rest, plus `reserved_bytes` and one new segment for each active run,
// fit in `max_disk_bytes`. The order is: segments and state files of finished runs, closed segments of active runs,
// histories of finished runs (up to a quarter of the budget; older ones rank as segments), reports and the state files
// of killed runs; each oldest first. Files that jvmwatch did not write are neither counted nor removed. Returns the
// next segment's size limit.
uint64_t enforce_disk_budget(const FileDescriptor& output_directory, uint64_t max_disk_bytes,
                             uint64_t reserved_bytes = 0);

// For a full file system: removes at least `min_bytes` in the same order, but nothing that ranks as a report.
// Returns false if it could remove nothing.
bool remove_oldest_segments(const FileDescriptor& output_directory, uint64_t min_bytes);

}  // namespace jvmwatch
