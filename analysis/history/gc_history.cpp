#include "analysis/history/gc_history.h"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/gc/gc_advice.h"
#include "analysis/history/history_summary.h"
#include "analysis/memory/growth.h"
#include "analysis/memory/history.h"
#include "analysis/memory/resource_text.h"
#include "base/units.h"
#include "proto/finding_list.h"

namespace jvmwatch {
namespace {

using PauseRows = google::protobuf::RepeatedPtrField<v1::PauseStatistics>;

void add_to_row(v1::PauseStatistics& row, const v1::IntervalPauses& pauses) {
  row.set_count(row.count() + pauses.count());
  row.set_total_nanos(row.total_nanos() + pauses.total_nanos());
  row.set_max_nanos(std::max(row.max_nanos(), pauses.max_nanos()));
}

void set_pause_totals(v1::GcReport& report, const v1::HistoryInterval& total) {
  std::map<v1::PauseKind, v1::PauseStatistics> rows_by_kind;
  for (const v1::IntervalPauses& pauses : total.pauses()) {
    v1::PauseStatistics& row = *report.add_by_cause();
    row.set_kind(pauses.kind());
    row.set_cause(pauses.cause());
    add_to_row(row, pauses);
    rows_by_kind[pauses.kind()].set_kind(pauses.kind());
    add_to_row(rows_by_kind[pauses.kind()], pauses);
    add_to_row(*report.mutable_pauses(), pauses);
  }
  for (const auto& [kind, row] : rows_by_kind) *report.add_by_kind() = row;
  for (PauseRows* rows : {report.mutable_by_kind(), report.mutable_by_cause()}) {
    std::sort(rows->pointer_begin(), rows->pointer_end(),
              [](const auto* a, const auto* b) { return a->total_nanos() > b->total_nanos(); });
  }
}

void copy_percentiles(v1::PauseStatistics& row, const v1::PauseStatistics& recent) {
  row.set_downsampled_count(std::max<int64_t>(0, row.count() - recent.count()));
  row.set_p50_nanos(recent.p50_nanos());
  row.set_p90_nanos(recent.p90_nanos());
  row.set_p99_nanos(recent.p99_nanos());
}

void copy_percentiles(PauseRows& rows, const PauseRows& recent_rows) {
  for (v1::PauseStatistics& row : rows) {
    const auto recent = std::ranges::find_if(recent_rows, [&](const v1::PauseStatistics& other) {
      return other.kind() == row.kind() && other.cause() == row.cause();
    });
    copy_percentiles(row, recent == recent_rows.end() ? v1::PauseStatistics() : *recent);
  }
}

struct CounterIncrease {
  int64_t bytes;
  double bytes_per_second;
};

// An interval has the counter's value at its end. `get_value` returns a negative number if that is unknown.
std::optional<CounterIncrease> compute_counter_increase(
    IntervalSpan intervals, bool includes_jvm_start,
    const std::function<int64_t(const v1::HistoryInterval&)>& get_value) {
  std::vector<std::pair<Uptime, int64_t>> readings;
  if (includes_jvm_start) readings.emplace_back(Uptime(), 0);
  for (const v1::HistoryInterval& interval : intervals) {
    const int64_t value = get_value(interval);
    if (value >= 0) readings.emplace_back(from_nanos<Uptime>(interval.period().end_uptime_nanos()), value);
  }
  if (readings.empty() || readings.back().first <= readings.front().first) return std::nullopt;
  const int64_t bytes = readings.back().second - readings.front().second;
  const double seconds = to_seconds(readings.back().first - readings.front().first);
  return CounterIncrease{.bytes = bytes, .bytes_per_second = static_cast<double>(bytes) / seconds};
}

void set_rates(v1::GcReport& report, IntervalSpan intervals) {
  const bool includes_jvm_start = !report.run().attached() && from_nanos(report.start_uptime_nanos()) < 5s;
  const auto allocation = compute_counter_increase(intervals, includes_jvm_start, [](const auto& interval) {
    return interval.has_allocated_bytes() ? interval.allocated_bytes() : -1;
  });
  if (allocation) report.set_allocation_bytes_per_second(allocation->bytes_per_second);
  const auto promotion = compute_counter_increase(intervals, includes_jvm_start, [](const auto& interval) {
    return interval.has_promoted_bytes() ? interval.promoted_bytes() : -1;
  });
  if (!promotion) return;
  report.set_promoted_bytes(promotion->bytes);
  report.set_promotion_bytes_per_second(promotion->bytes_per_second);
}

struct LiveSetPoint {
  double seconds, bytes;
  double weight;  // The seconds since the previous point, because older intervals are longer
};

// As for events: the measurements, and the estimates since the last one.
std::vector<LiveSetPoint> list_live_set_points(IntervalSpan intervals) {
  std::vector<LiveSetPoint> points;
  size_t measured_count = 0;
  const double start_seconds = to_seconds(from_nanos(intervals.front().period().start_uptime_nanos()));
  for (const v1::HistoryInterval& interval : intervals) {
    const v1::UsageRange* estimate = find_usage(interval, v1::RESOURCE_HEAP);
    if (estimate == nullptr) continue;
    if (interval.has_measured_live_bytes()) points.resize(measured_count++);
    const double seconds = to_seconds(from_nanos(interval.period().end_uptime_nanos()));
    const int64_t bytes = interval.has_measured_live_bytes() ? interval.measured_live_bytes() : estimate->min();
    points.push_back({.seconds = seconds,
                      .bytes = static_cast<double>(bytes),
                      .weight = seconds - (points.empty() ? start_seconds : points.back().seconds)});
  }
  return points;
}

void set_live_set_trend(v1::GcReport& report, IntervalSpan intervals, const v1::HistoryInterval& total) {
  const std::vector<LiveSetPoint> points = list_live_set_points(intervals);
  if (points.empty()) return;
  v1::LiveSetTrend& trend = *report.mutable_live_set();
  trend.set_measurements(std::ssize(points));
  trend.set_first_bytes(static_cast<int64_t>(points.front().bytes));
  trend.set_last_bytes(static_cast<int64_t>(points.back().bytes));
  trend.set_old_collections(total.old_collections());
  trend.set_upper_bound(!total.has_measured_live_bytes());
  if (total.has_measured_live_bytes()) trend.set_measured_bytes(total.measured_live_bytes());
  double total_weight = 0, weighted_seconds = 0, covariance = 0, variance = 0;
  for (const LiveSetPoint& point : points) {
    total_weight += point.weight;
    weighted_seconds += point.weight * point.seconds;
  }
  if (points.size() < 3 || total_weight <= 0) return;
  for (const LiveSetPoint& point : points) {
    const double offset = point.seconds - weighted_seconds / total_weight;
    covariance += point.weight * offset * (point.bytes - points.front().bytes);
    variance += point.weight * offset * offset;
  }
  if (variance > 0) trend.set_bytes_per_second(covariance / variance);
}

// Uses triage's test for a leak of days, which a daily cycle or a step does not pass.
std::vector<v1::Finding> find_long_term_growth(IntervalSpan intervals, double max_heap_bytes) {
  History history;
  for (const v1::HistoryInterval& interval : intervals) history.add_interval(interval);
  const Series live_set = history.compute_live_set();
  const double used_bytes = static_cast<double>(live_set.get_last_value());
  const GrowthContext context{.limit = max_heap_bytes,
                              .min_growth = compute_min_growth_bytes(used_bytes, max_heap_bytes)};
  const Growth growth = classify_growth(live_set, {}, context);
  FindingList findings;
  if (growth.is_leak()) {
    findings.add("live_set_growth", v1::SEVERITY_WARNING, "The live set has been growing for days",
                 std::format("Its daily minimum grew {}, to {} of {}.", format_growth(v1::RESOURCE_HEAP, growth.trend),
                             format_bytes(used_bytes), format_bytes(max_heap_bytes)),
                 "Run `jvmwatch report` to find what holds it. A larger -Xmx only delays the failure of a leak.");
  }
  return findings.take();
}

// A problem of the last hour may not show in the averages of a month, so both periods are checked.
void set_advice(v1::GcReport& report, const v1::GcReport& recent, IntervalSpan intervals) {
  std::vector<v1::Finding> findings = find_gc_problems(report);
  for (v1::Finding finding : recent.advice()) {
    if (finding.id() == "heap_too_large") continue;  // An earlier peak may contradict it
    const auto same = std::ranges::find(findings, finding.id(), &v1::Finding::id);
    if (same != findings.end() && same->severity() >= finding.severity()) continue;
    if (same != findings.end()) findings.erase(same);
    const Duration duration = from_nanos(recent.end_uptime_nanos() - recent.start_uptime_nanos());
    finding.set_evidence(
        std::format("{} This covers only the last {}.", finding.evidence(), format_duration(duration)));
    findings.push_back(std::move(finding));
  }
  for (v1::Finding& finding : find_long_term_growth(intervals, static_cast<double>(report.run().max_heap_bytes()))) {
    findings.insert(findings.begin(), std::move(finding));
  }
  std::ranges::stable_sort(findings, std::greater(), &v1::Finding::severity);
  for (v1::Finding& finding : findings) *report.add_advice() = std::move(finding);
}

}  // namespace

void extend_gc_report(v1::GcReport& report, IntervalSpan intervals, const v1::Period& downsampled_period) {
  v1::GcReport recent = std::exchange(report, {});
  v1::HistoryInterval total;
  for (const v1::HistoryInterval& interval : intervals) merge_interval(total, interval);
  *report.mutable_run() = recent.run();
  report.set_start_uptime_nanos(total.period().start_uptime_nanos());
  report.set_end_uptime_nanos(total.period().end_uptime_nanos());
  set_pause_totals(report, total);
  report.set_concurrent_cycles(total.concurrent_cycles());
  report.set_concurrent_nanos(total.concurrent_nanos());
  if (const Seconds duration = get_duration(total.period()); duration > 0s) {
    report.set_throughput(std::max(0.0, 1 - from_nanos(report.pauses().total_nanos()) / duration));
  }
  set_rates(report, intervals);
  if (total.has_peak_after_gc_bytes()) report.set_peak_after_gc_bytes(total.peak_after_gc_bytes());
  if (total.has_peak_committed_bytes()) report.set_peak_committed_bytes(total.peak_committed_bytes());
  set_live_set_trend(report, intervals, total);
  // Before the recent figures are copied, so that no check combines two periods.
  set_advice(report, recent, intervals);

  copy_percentiles(*report.mutable_pauses(), recent.pauses());
  copy_percentiles(*report.mutable_by_kind(), recent.by_kind());
  copy_percentiles(*report.mutable_by_cause(), recent.by_cause());
  report.set_evacuation_failures(recent.evacuation_failures());
  report.set_dropped_events(recent.dropped_events());
  *report.mutable_survivor_bytes_by_age() = recent.survivor_bytes_by_age();
  if (recent.has_mean_tenuring_threshold()) report.set_mean_tenuring_threshold(recent.mean_tenuring_threshold());
  report.mutable_timeline()->Swap(recent.mutable_timeline());
  extend_timeline(*report.mutable_timeline(), intervals, downsampled_period);
  *report.mutable_history() = summarize_history(intervals, downsampled_period);
}

}  // namespace jvmwatch
