#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "jvmwatch/v1/triage_measures.pb.h"

namespace jvmwatch {

// Sums resident memory by mapping type, from the lines of /proc/PID/smaps or /proc/PID/maps.
class MappingTotals {
 public:
  // `stack_ends` has the upper end of each thread's stack, sorted. If it is empty, stacks are guessed from guard pages.
  MappingTotals(uint64_t heap_start, uint64_t heap_end, std::vector<uint64_t> stack_ends = {})
      : heap_start_(heap_start), heap_end_(heap_end), stack_ends_(std::move(stack_ends)) {}

  void add_line(std::string_view line);
  // For /proc/PID/maps, which has no resident sizes: adds those of the last line's mapping, which `measure_range`
  // returns.
  void add_measured_mapping(const std::function<int64_t(uint64_t start, uint64_t end)>& measure_range);

  int64_t heap_bytes = 0, code_bytes = 0, stack_bytes = 0, file_bytes = 0, other_bytes = 0;

 private:
  void start_mapping(std::string_view line);
  std::optional<uint64_t> find_stack_end() const;

  uint64_t heap_start_, heap_end_;
  std::vector<uint64_t> stack_ends_;
  // The kernel merges a stack with an anonymous mapping above it, such as a malloc arena. `split_` is their boundary.
  uint64_t start_ = 0, split_ = 0, end_ = 0;
  uint64_t guard_end_ = 0;
  int64_t MappingTotals::* current_total_ = &MappingTotals::other_bytes;
  bool is_shared_heap_ = false;
};

// The usage that the JVM and malloc report, which subdivides MappingTotals::other_bytes. It may not all be resident.
struct ReportedMemoryUsage {
  std::optional<int64_t> metaspace_bytes, direct_bytes, malloc_in_use_bytes, malloc_free_bytes;
};

v1::MemoryAccount make_memory_breakdown(const MappingTotals& mappings, const ReportedMemoryUsage& usage);

struct MemoryBreakdownPart {
  std::string_view id;
  int64_t bytes;
};

// Omits unknown parts.
std::vector<MemoryBreakdownPart> list_breakdown_parts(const v1::MemoryAccount& breakdown);

}  // namespace jvmwatch
