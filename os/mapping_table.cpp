#include "os/mapping_table.h"

#include <system_error>

#include "os/file.h"

namespace jvmwatch {

std::optional<MappingCounts> count_mappings() try {
  constexpr Duration kCpuBudget = 500ms;
  MappingCounts counts;
  const bool is_complete = visit_lines("/proc/self/maps", ThreadCpuClock::now() + kCpuBudget, [&](auto line) {
    const char* kind = !line.contains('/') ? "anonymous" : line.contains("/memfd:java_heap") ? "heap" : "file";
    ++counts.count_by_kind[kind];
    ++counts.total_count;
  });
  return is_complete ? std::optional(counts) : std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;
}

std::optional<int64_t> read_mapping_limit() {
  return find_number_after(try_read_file("/proc/sys/vm/max_map_count").value_or(""), "");
}

}  // namespace jvmwatch
