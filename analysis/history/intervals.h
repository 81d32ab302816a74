#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/time.h"
#include "jvmwatch/v1/history.pb.h"

namespace jvmwatch {

using IntervalSpan = std::span<const v1::HistoryInterval>;

inline Duration get_duration(const v1::Period& period) {
  return from_nanos(period.end_uptime_nanos() - period.start_uptime_nanos());
}

// Extends `period`, which must be initialized, to the end of `next` if that is later.
void extend_period(v1::Period& period, const v1::Period& next);

// Returns null if `interval` has no value of `resource`.
const v1::UsageRange* find_usage(const v1::HistoryInterval& interval, v1::Resource resource);

// Each includes its last argument in `interval`.
void add_pauses(v1::HistoryInterval& interval, const v1::IntervalPauses& pauses);
void add_resource_usage(v1::HistoryInterval& interval, const v1::UsageRange& usage);
void add_heap_usage(v1::HistoryInterval& interval, const v1::UsageRange& usage);
void add_resident_usage(v1::HistoryInterval& interval, const v1::UsageRange& usage);

// Extends `interval`, which may be empty, with the interval that follows it.
void merge_interval(v1::HistoryInterval& interval, const v1::HistoryInterval& next);

// Merges the intervals that start in the same one of `max_count` equal parts of their period.
std::vector<v1::HistoryInterval> resample_intervals(IntervalSpan intervals, size_t max_count);

}  // namespace jvmwatch
