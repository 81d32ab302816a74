#include "analysis/memory/memory_breakdown.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {

void MappingTotals::add_line(std::string_view line) {
  if (line.empty()) return;
  if (line[0] < 'A' || line[0] > 'Z') return start_mapping(line);
  // ZGC may map its heap three times, and only the proportional size counts each page once.
  const std::string_view key = is_shared_heap_ ? "Pss:" : "Rss:";
  if (line.starts_with(key)) {
    const int64_t bytes = parse_leading_number(trim_whitespace(line.substr(key.size()))) * kKiB;
    const int64_t excess_bytes = split_ < end_ ? std::max<int64_t>(0, bytes - (split_ - start_)) : 0;
    this->*current_total_ += bytes - excess_bytes;
    other_bytes += excess_bytes;
  }
}

void MappingTotals::add_measured_mapping(const std::function<int64_t(uint64_t, uint64_t)>& measure_range) {
  this->*current_total_ += measure_range(start_, split_);
  if (split_ < end_) other_bytes += measure_range(split_, end_);
}

// For the current mapping, which is anonymous and writable.
std::optional<uint64_t> MappingTotals::find_stack_end() const {
  if (stack_ends_.empty()) return start_ == guard_end_ ? std::optional(end_) : std::nullopt;
  const auto next = std::ranges::upper_bound(stack_ends_, end_);
  return next != stack_ends_.begin() && next[-1] > start_ ? std::optional(next[-1]) : std::nullopt;
}

// "7f00-7f80 rw-p 00000000 00:00 0    /path"
void MappingTotals::start_mapping(std::string_view line) {
  // The uncommitted gaps in metaspace are multiples of 64 KiB.
  constexpr uint64_t kMaxGuardBytes = 60 * kKiB;
  const size_t dash = line.find('-'), space = line.find(' ');
  if (space == line.npos || dash > space) return;
  start_ = parse_leading_number(line, 16);
  split_ = end_ = parse_leading_number(line.substr(dash + 1), 16);
  const std::string_view permissions = line.substr(space + 1, 3);
  is_shared_heap_ = line.find("/memfd:java_heap") != line.npos;
  if (is_shared_heap_ || (start_ >= heap_start_ && start_ < heap_end_)) {
    current_total_ = &MappingTotals::heap_bytes;
  } else if (line.find('/') != line.npos) {
    current_total_ = &MappingTotals::file_bytes;
  } else if (permissions == "rwx") {
    current_total_ = &MappingTotals::code_bytes;
  } else if (line.ends_with("[stack]")) {
    current_total_ = &MappingTotals::stack_bytes;
  } else if (const auto stack_end = permissions == "rw-" ? find_stack_end() : std::nullopt) {
    current_total_ = &MappingTotals::stack_bytes;
    split_ = *stack_end;
  } else {
    current_total_ = &MappingTotals::other_bytes;
  }
  guard_end_ = permissions == "---" && end_ - start_ <= kMaxGuardBytes ? end_ : 0;
}

v1::MemoryAccount make_memory_breakdown(const MappingTotals& mappings, const ReportedMemoryUsage& usage) {
  v1::MemoryAccount breakdown;
  breakdown.set_resident_bytes(mappings.heap_bytes + mappings.code_bytes + mappings.stack_bytes + mappings.file_bytes +
                               mappings.other_bytes);
  breakdown.set_heap_bytes(mappings.heap_bytes);
  breakdown.set_code_bytes(mappings.code_bytes);
  breakdown.set_stack_bytes(mappings.stack_bytes);
  breakdown.set_file_bytes(mappings.file_bytes);
  int64_t remaining_bytes = mappings.other_bytes;
  const auto attribute_bytes = [&](int64_t reported_bytes) {
    const int64_t bytes = std::clamp<int64_t>(reported_bytes, 0, remaining_bytes);
    remaining_bytes -= bytes;
    return bytes;
  };
  if (usage.metaspace_bytes) breakdown.set_metaspace_bytes(attribute_bytes(*usage.metaspace_bytes));
  if (usage.direct_bytes) breakdown.set_direct_bytes(attribute_bytes(*usage.direct_bytes));
  if (usage.malloc_in_use_bytes) {
    breakdown.set_malloc_in_use_bytes(attribute_bytes(*usage.malloc_in_use_bytes - usage.direct_bytes.value_or(0)));
  }
  if (usage.malloc_free_bytes) breakdown.set_malloc_retained_bytes(attribute_bytes(*usage.malloc_free_bytes));
  breakdown.set_unexplained_bytes(remaining_bytes);
  return breakdown;
}

std::vector<MemoryBreakdownPart> list_breakdown_parts(const v1::MemoryAccount& breakdown) {
  if (breakdown.resident_bytes() == 0) return {};
  std::vector<MemoryBreakdownPart> parts{{"heap", breakdown.heap_bytes()}};
  if (breakdown.has_metaspace_bytes()) parts.push_back({"metaspace", breakdown.metaspace_bytes()});
  parts.push_back({"code", breakdown.code_bytes()});
  parts.push_back({"stacks", breakdown.stack_bytes()});
  if (breakdown.has_direct_bytes()) parts.push_back({"direct", breakdown.direct_bytes()});
  if (breakdown.has_malloc_in_use_bytes()) parts.push_back({"malloc_in_use", breakdown.malloc_in_use_bytes()});
  if (breakdown.has_malloc_retained_bytes()) parts.push_back({"malloc_retained", breakdown.malloc_retained_bytes()});
  parts.push_back({"files", breakdown.file_bytes()});
  parts.push_back({"unexplained", breakdown.unexplained_bytes()});
  return parts;
}

}  // namespace jvmwatch
