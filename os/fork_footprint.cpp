#include "os/fork_footprint.h"

#include <algorithm>

#include "base/units.h"
#include "os/cgroup.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

// smaps_rollup walks the page tables under the mmap lock, for up to 10 ms per GiB.
constexpr int64_t kMaxRollupBytes = kGiB;

std::optional<int64_t> find_size_after(std::string_view text, std::string_view key) {
  return find_number_after(text, key).transform([](int64_t kibibytes) -> int64_t { return kibibytes * kKiB; });
}

std::string read_system_file(std::string_view path) { return try_read_file(get_system_path(path)).value_or(""); }

int64_t read_transparent_huge_bytes(std::string_view status, std::string_view meminfo, int64_t anonymous_bytes,
                                    bool has_huge_page_advice) {
  if (find_number_after(status, "THP_enabled:") == 0) return 0;
  if (!has_huge_page_advice && !read_system_file("/sys/kernel/mm/transparent_hugepage/enabled").contains("[always]")) {
    return 0;
  }
  const int64_t max_bytes = std::min(anonymous_bytes, find_size_after(meminfo, "AnonHugePages:").value_or(0));
  if (anonymous_bytes > kMaxRollupBytes) return max_bytes;
  return find_size_after(try_read_file("/proc/self/smaps_rollup").value_or(""), "AnonHugePages:").value_or(max_bytes);
}

}  // namespace

ForkFootprint read_fork_footprint(bool has_huge_page_advice) {
  const std::string status = read_file("/proc/self/status");
  const std::string meminfo = read_system_file("/proc/meminfo");
  ForkFootprint footprint{
      .resident_bytes = find_size_after(status, "VmRSS:").value_or(0),
      .page_table_bytes = find_size_after(status, "VmPTE:").value_or(0),
      .hugetlb_bytes = find_size_after(status, "HugetlbPages:").value_or(0),
      .private_mapped_bytes = find_size_after(status, "VmData:").value_or(0),
      .oom_score_adjustment = find_number_after(try_read_file("/proc/self/oom_score_adj").value_or(""), "").value_or(0),
  };
  footprint.anonymous_bytes = find_size_after(status, "RssAnon:").value_or(footprint.resident_bytes);
  footprint.transparent_huge_bytes =
      read_transparent_huge_bytes(status, meminfo, footprint.anonymous_bytes, has_huge_page_advice);
  if (read_system_file("/proc/sys/vm/overcommit_memory").starts_with('2')) {
    footprint.commit_available_bytes =
        find_size_after(meminfo, "CommitLimit:").value_or(0) - find_size_after(meminfo, "Committed_AS:").value_or(0);
  }
  return footprint;
}

}  // namespace jvmwatch
