#pragma once

#include <cstdint>
#include <optional>

namespace jvmwatch {

// The properties of this process's address space that determine the cost of a fork.
struct ForkFootprint {
  int64_t resident_bytes = 0;
  int64_t anonymous_bytes = 0;  // Resident, and copied if written while a child lives
  int64_t page_table_bytes = 0;
  int64_t transparent_huge_bytes = 0;  // An upper bound for a large process
  int64_t hugetlb_bytes = 0;
  int64_t private_mapped_bytes = 0;               // Strict overcommit charges these again for a child
  std::optional<int64_t> commit_available_bytes;  // Only with vm.overcommit_memory=2
  int64_t oom_score_adjustment = 0;
};

// `has_huge_page_advice` states whether the process uses MADV_HUGEPAGE. Throws if /proc/self/status is unreadable.
ForkFootprint read_fork_footprint(bool has_huge_page_advice);

}  // namespace jvmwatch
