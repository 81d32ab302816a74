#include "analysis/history/intervals.h"

#include <algorithm>
#include <utility>

namespace jvmwatch {
namespace {

void extend_usage(v1::UsageRange& range, bool has_values, const v1::UsageRange& other) {
  range.set_min(has_values ? std::min(range.min(), other.min()) : other.min());
  range.set_max(std::max(range.max(), other.max()));
}

}  // namespace

void extend_period(v1::Period& period, const v1::Period& next) {
  if (next.end_uptime_nanos() < period.end_uptime_nanos()) return;
  period.set_end_uptime_nanos(next.end_uptime_nanos());
  period.set_end_unix_nanos(next.end_unix_nanos());
}

const v1::UsageRange* find_usage(const v1::HistoryInterval& interval, v1::Resource resource) {
  const auto found = std::ranges::find(interval.resources(), resource, &v1::UsageRange::resource);
  return found == interval.resources().end() ? nullptr : &*found;
}

void add_pauses(v1::HistoryInterval& interval, const v1::IntervalPauses& pauses) {
  for (v1::IntervalPauses& row : *interval.mutable_pauses()) {
    if (row.kind() != pauses.kind() || row.cause() != pauses.cause()) continue;
    row.set_count(row.count() + pauses.count());
    row.set_total_nanos(row.total_nanos() + pauses.total_nanos());
    row.set_max_nanos(std::max(row.max_nanos(), pauses.max_nanos()));
    return;
  }
  *interval.add_pauses() = pauses;
}

void add_resource_usage(v1::HistoryInterval& interval, const v1::UsageRange& usage) {
  for (v1::UsageRange& range : *interval.mutable_resources()) {
    if (range.resource() == usage.resource()) return extend_usage(range, true, usage);
  }
  *interval.add_resources() = usage;
}

void add_heap_usage(v1::HistoryInterval& interval, const v1::UsageRange& usage) {
  const bool has_values = interval.has_heap();
  extend_usage(*interval.mutable_heap(), has_values, usage);
}

void add_resident_usage(v1::HistoryInterval& interval, const v1::UsageRange& usage) {
  const bool has_values = interval.has_resident();
  extend_usage(*interval.mutable_resident(), has_values, usage);
}

void merge_interval(v1::HistoryInterval& interval, const v1::HistoryInterval& next) {
  if (!interval.has_period()) {
    interval = next;
    return;
  }
  extend_period(*interval.mutable_period(), next.period());
  for (const v1::IntervalPauses& pauses : next.pauses()) add_pauses(interval, pauses);
  interval.set_concurrent_cycles(interval.concurrent_cycles() + next.concurrent_cycles());
  interval.set_concurrent_nanos(interval.concurrent_nanos() + next.concurrent_nanos());
  interval.set_last_pause_uptime_nanos(std::max(interval.last_pause_uptime_nanos(), next.last_pause_uptime_nanos()));
  interval.set_last_cycle_uptime_nanos(std::max(interval.last_cycle_uptime_nanos(), next.last_cycle_uptime_nanos()));
  if (next.has_allocated_bytes()) interval.set_allocated_bytes(next.allocated_bytes());
  if (next.has_promoted_bytes()) interval.set_promoted_bytes(next.promoted_bytes());
  interval.set_old_collections(interval.old_collections() + next.old_collections());
  if (next.has_measured_live_bytes()) interval.set_measured_live_bytes(next.measured_live_bytes());
  if (next.peak_after_gc_bytes() > interval.peak_after_gc_bytes()) {
    interval.set_peak_after_gc_bytes(next.peak_after_gc_bytes());
  }
  if (next.peak_committed_bytes() > interval.peak_committed_bytes()) {
    interval.set_peak_committed_bytes(next.peak_committed_bytes());
  }
  if (next.has_heap()) add_heap_usage(interval, next.heap());
  if (next.has_resident()) add_resident_usage(interval, next.resident());
  for (const v1::UsageRange& usage : next.resources()) add_resource_usage(interval, usage);
}

std::vector<v1::HistoryInterval> resample_intervals(IntervalSpan intervals, size_t max_count) {
  if (intervals.empty()) return {};
  const int64_t start_nanos = intervals.front().period().start_uptime_nanos();
  const int64_t total_nanos = std::max<int64_t>(0, intervals.back().period().end_uptime_nanos() - start_nanos);
  const int64_t part_nanos = total_nanos / static_cast<int64_t>(max_count) + 1;
  std::vector<v1::HistoryInterval> merged;
  int64_t previous_index = 0;
  for (const v1::HistoryInterval& interval : intervals) {
    const int64_t index = (interval.period().start_uptime_nanos() - start_nanos) / part_nanos;
    if (std::exchange(previous_index, index) != index || merged.empty()) merged.emplace_back();
    merge_interval(merged.back(), interval);
  }
  return merged;
}

}  // namespace jvmwatch
