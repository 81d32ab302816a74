#pragma once

#include "analysis/memory/memory_breakdown.h"
#include "base/time.h"

namespace jvmwatch {

// Adds the resident size of each of this process's mappings to `totals`. Returns false, with `totals` incomplete, if
// that needs more than `cpu_budget`.
//
// smaps holds the mmap lock while it walks a whole mapping, which blocks mmap, mprotect and thread creation for
// milliseconds per GiB. So this reads pagemap, in windows of 512 pages, and samples the windows of a large mapping.
// Where pagemap is unavailable, it reads smaps if RSS is at most 256 MiB, and otherwise returns false.
bool measure_resident_memory(MappingTotals& totals, Duration cpu_budget);

}  // namespace jvmwatch
