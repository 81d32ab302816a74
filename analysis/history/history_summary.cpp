#include "analysis/history/history_summary.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxUsagePoints = 200, kMaxDownsampledTimelinePoints = 600;

using UsageSelector = std::function<const v1::UsageRange*(const v1::HistoryInterval&)>;

// `points` are not empty, and are either all of a series or its reverse.
int64_t compute_median_of_first_tenth(const std::vector<const v1::UsagePoint*>& points) {
  const int64_t first_nanos = points.front()->uptime_nanos();
  const int64_t tenth_nanos = std::abs(points.back()->uptime_nanos() - first_nanos) / 10;
  std::vector<int64_t> minima;
  for (const v1::UsagePoint* point : points) {
    if (std::abs(point->uptime_nanos() - first_nanos) <= tenth_nanos) minima.push_back(point->min());
  }
  std::ranges::sort(minima);
  return minima[minima.size() / 2];
}

void add_usage_series(v1::HistorySummary& summary, v1::UsageSeries series, IntervalSpan intervals,
                      const UsageSelector& select_usage) {
  std::vector<const v1::UsagePoint*> points;
  for (const v1::HistoryInterval& interval : intervals) {
    const v1::UsageRange* usage = select_usage(interval);
    if (usage == nullptr) continue;
    v1::UsagePoint& point = *series.add_points();
    point.set_uptime_nanos(interval.period().start_uptime_nanos());
    point.set_min(usage->min());
    point.set_max(usage->max());
    series.set_max(std::max(series.max(), usage->max()));
    points.push_back(&point);
  }
  if (series.max() == 0) return;
  series.set_first_median(compute_median_of_first_tenth(points));
  std::ranges::reverse(points);
  series.set_last_median(compute_median_of_first_tenth(points));
  *summary.add_usage() = std::move(series);
}

v1::TimelinePoint make_timeline_point(const v1::HistoryInterval& interval) {
  v1::TimelinePoint point;
  point.set_uptime_nanos(interval.period().start_uptime_nanos());
  if (interval.has_heap()) {
    point.set_heap_high_bytes(interval.heap().max());
    point.set_heap_low_bytes(interval.heap().min());
  }
  if (interval.has_peak_committed_bytes()) point.set_committed_bytes(interval.peak_committed_bytes());
  if (const v1::UsageRange* live_set = find_usage(interval, v1::RESOURCE_HEAP))
    point.set_live_set_bytes(live_set->min());
  for (const v1::IntervalPauses& pauses : interval.pauses()) {
    if (pauses.kind() == v1::PAUSE_KIND_FULL) {
      point.set_full_pause_nanos(std::max(point.full_pause_nanos(), pauses.max_nanos()));
    } else {
      point.set_pause_nanos(std::max(point.pause_nanos(), pauses.max_nanos()));
    }
  }
  return point;
}

// The intervals that end after `uptime_nanos`.
IntervalSpan select_intervals_after(IntervalSpan intervals, int64_t uptime_nanos) {
  const auto has_ended = [&](const v1::HistoryInterval& interval) {
    return interval.period().end_uptime_nanos() <= uptime_nanos;
  };
  return {std::ranges::find_if_not(intervals, has_ended), intervals.end()};
}

}  // namespace

v1::HistorySummary summarize_history(IntervalSpan intervals, const v1::Period& downsampled_period) {
  v1::HistorySummary summary;
  *summary.mutable_period() = intervals.front().period();
  *summary.mutable_downsampled() = downsampled_period;
  for (const v1::HistoryInterval& interval : intervals) {
    extend_period(*summary.mutable_period(), interval.period());
    summary.set_max_interval_nanos(std::max(summary.max_interval_nanos(), to_nanos(get_duration(interval.period()))));
  }
  const std::vector<v1::HistoryInterval> resampled = resample_intervals(intervals, kMaxUsagePoints);
  for (const ResourceDefinition* definition : get_resource_definitions()) {
    v1::UsageSeries series;
    series.set_name(std::string(definition->resource == v1::RESOURCE_HEAP ? "live set" : definition->display_name));
    series.set_resource(definition->resource);
    series.set_count_unit(std::string(definition->count_unit));
    add_usage_series(summary, std::move(series), resampled,
                     [&](const v1::HistoryInterval& interval) { return find_usage(interval, definition->resource); });
  }
  v1::UsageSeries resident;
  resident.set_name("resident set");
  add_usage_series(summary, std::move(resident), resampled, [](const v1::HistoryInterval& interval) {
    return interval.has_resident() ? &interval.resident() : nullptr;
  });
  return summary;
}

void extend_timeline(google::protobuf::RepeatedPtrField<v1::TimelinePoint>& timeline, IntervalSpan intervals,
                     const v1::Period& downsampled_period) {
  const auto is_downsampled = [&](const v1::HistoryInterval& interval) {
    return interval.period().start_uptime_nanos() < downsampled_period.end_uptime_nanos();
  };
  const IntervalSpan older_intervals(intervals.begin(), std::ranges::find_if_not(intervals, is_downsampled));
  google::protobuf::RepeatedPtrField<v1::TimelinePoint> extended;
  for (const v1::HistoryInterval& interval : resample_intervals(older_intervals, kMaxDownsampledTimelinePoints)) {
    *extended.Add() = make_timeline_point(interval);
  }
  for (v1::TimelinePoint& point : timeline) {
    // Until the remaining events include an old collection, their live set is only an upper bound. The last interval
    // may end with collections that no sample has followed.
    intervals = select_intervals_after(intervals, point.uptime_nanos());
    const v1::UsageRange* live_set = intervals.size() > 1 ? find_usage(intervals.front(), v1::RESOURCE_HEAP) : nullptr;
    if (live_set != nullptr && point.live_set_bytes() > live_set->max()) point.set_live_set_bytes(live_set->max());
    *extended.Add() = std::move(point);
  }
  timeline = std::move(extended);
}

}  // namespace jvmwatch
