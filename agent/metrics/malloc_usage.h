#pragma once

#include <optional>

#include "base/time.h"

namespace jvmwatch {

struct MallocUsage {
  int64_t in_use_bytes = 0;  // Includes the chunks that have their own mapping
  int64_t free_bytes = 0;
};

// Computes the totals of glibc's mallinfo2() without its arena locks, which it holds while it walks every free chunk.
// All reads are fault-proof, and a list that changes during its walk is walked again. Returns nullopt if that needs
// more than `cpu_budget`, or if the allocator is not that of glibc 2.33 or later.
std::optional<MallocUsage> read_malloc_usage(Duration cpu_budget);

}  // namespace jvmwatch
