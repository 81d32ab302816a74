#include "storage/history/run_reader.h"

#include <filesystem>
#include <format>
#include <utility>

#include "analysis/history/interval_builder.h"
#include "analysis/history/intervals.h"
#include "base/gzip.h"
#include "base/units.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxHistoryFileBytes = 16 * kMiB;
constexpr Duration kMaxHistoryGap = 1min;

void include_period(std::optional<v1::Period>& total, const v1::Period& period) {
  if (!total) total = period;
  extend_period(*total, period);
  if (period.start_uptime_nanos() >= total->start_uptime_nanos()) return;
  total->set_start_uptime_nanos(period.start_uptime_nanos());
  total->set_start_unix_nanos(period.start_unix_nanos());
}

// The first and the last instant of `period`, without the boundaries that it shares with its neighbors.
std::pair<TimeRange::Instant, TimeRange::Instant> get_period_instants(const v1::Period& period, Uptime end_time) {
  const auto make_instant = [&](int64_t unix_nanos, int64_t uptime_nanos) {
    return TimeRange::Instant{.time = from_nanos<UnixTime>(unix_nanos),
                              .age = end_time - from_nanos<Uptime>(uptime_nanos)};
  };
  return {make_instant(period.start_unix_nanos() + 1, period.start_uptime_nanos() + 1),
          make_instant(period.end_unix_nanos() - 1, period.end_uptime_nanos() - 1)};
}

// Whether the wall clock was set between the start of `first` and the end of `last`.
bool is_clock_stepped(const v1::Period& first, const v1::Period& last) {
  const int64_t step_nanos =
      (last.end_unix_nanos() - last.end_uptime_nanos()) - (first.start_unix_nanos() - first.start_uptime_nanos());
  return std::chrono::abs(from_nanos(step_nanos)) > kMaxClockError;
}

}  // namespace

std::optional<v1::Period> RunSelection::get_period() const {
  std::optional<v1::Period> period = event_period;
  for (const v1::HistoryInterval& interval : intervals) include_period(period, interval.period());
  return period;
}

RunReader::RunReader(const std::string& path) {
  if (std::filesystem::path(path).filename() == kHistoryFileName) {
    read_history_file(path);
    return;
  }
  recording_.emplace(path);
  if (recording_->get_run_directory().empty()) return;
  // In this order, the history covers each segment that a running JVM deletes in the meantime.
  first_event_ = recording_->find_first_event();
  const std::string history_path = recording_->get_run_directory() + '/' + kHistoryFileName;
  if (!std::filesystem::exists(history_path)) return;
  try {
    read_history_file(history_path);
  } catch (const std::runtime_error& error) {
    history_summary_.warnings.push_back(std::string("skipped the history: ") + error.what());
  }
}

void RunReader::read_history_file(const std::string& path) {
  v1::HistoryInterval interval;
  parse_file_records(
      path, read_maybe_gzipped(path, kMaxHistoryFileBytes), interval, [&] { intervals_.push_back(interval); },
      history_summary_);
}

std::optional<v1::Period> RunReader::find_run_period() const {
  std::optional<v1::Period> period;
  for (const v1::HistoryInterval& interval : intervals_) include_period(period, interval.period());
  if (!recording_) return period;
  for (const std::optional<v1::Event>& event : {recording_->find_first_event(), recording_->find_last_event()}) {
    if (event) include_period(period, get_event_period(*event));
  }
  return period;
}

// The end matters only to ages, and costs a read of the last segment.
Uptime RunReader::get_end_time(const TimeRange& range) const {
  if (range.has_age_bound() && !end_time_) {
    end_time_ = from_nanos<Uptime>(find_run_period().value_or(v1::Period()).end_uptime_nanos());
  }
  return end_time_.value_or(Uptime());
}

TimeRange RunReader::convert_to_ages(const v1::Period& period) const {
  const Uptime end_time = get_end_time({.since = Duration()});
  return {.since = end_time - from_nanos<Uptime>(period.start_uptime_nanos()),
          .until = end_time - from_nanos<Uptime>(period.end_uptime_nanos() + 1)};
}

RunSelection RunReader::select_intervals(const TimeRange& range) const {
  RunSelection selection{.summary = history_summary_};
  const Uptime end_time = get_end_time(range);
  const v1::Period first_event = first_event_ ? get_event_period(*first_event_) : v1::Period();
  for (const v1::HistoryInterval& interval : intervals_) {
    v1::Period deleted = interval.period();
    if (first_event_ && deleted.end_uptime_nanos() > first_event.start_uptime_nanos()) {
      deleted.set_end_uptime_nanos(first_event.start_uptime_nanos());
      deleted.set_end_unix_nanos(first_event.start_unix_nanos());
    }
    const bool has_deleted_events = get_duration(deleted) > 0ns;
    const auto [first, last] = get_period_instants(has_deleted_events ? deleted : interval.period(), end_time);
    // Where the events remain, they fill the range exactly, so an interval must not extend beyond it.
    const bool is_selected = has_deleted_events
                                 ? range.overlaps(first, last)
                                 : selection.downsampled_period && range.contains(first) && range.contains(last);
    if (!is_selected) continue;
    if (has_deleted_events) include_period(selection.downsampled_period, deleted);
    selection.intervals.push_back(interval);
    selection.has_clock_step |= is_clock_stepped(selection.intervals.front().period(), interval.period());
  }
  if (selection.downsampled_period && first_event_) {
    const Duration gap = from_nanos(first_event.start_uptime_nanos() - intervals_.back().period().end_uptime_nanos());
    if (gap > kMaxHistoryGap) {
      selection.summary.warnings.push_back(
          std::format("the history ends {} before the first event, so totals may be low", format_duration(gap)));
    }
  }
  return selection;
}

RunSelection RunReader::read_range(const EventVisitor& visit_event, const TimeRange& range) const {
  RunSelection selection = select_intervals(range);
  if (!recording_) return selection;
  IntervalBuilder newer_events;
  const auto add_event = [&](const v1::Event& event) {
    visit_event(event);
    const v1::Period period = get_event_period(event);
    include_period(selection.event_period, period);
    selection.has_clock_step |= is_clock_stepped(
        selection.downsampled_period ? *selection.downsampled_period : *selection.event_period, period);
    if (!selection.intervals.empty() && !is_event_counted(event, selection.intervals.back())) {
      newer_events.add_event(event);
    }
  };
  const RecordingSummary summary = recording_->read_events(add_event, range, get_end_time(range));
  if (summary.run.ByteSizeLong() > 0) selection.summary.run = summary.run;
  selection.summary.warnings.insert(selection.summary.warnings.end(), summary.warnings.begin(), summary.warnings.end());
  if (newer_events.get_interval().has_period()) selection.intervals.push_back(newer_events.take_interval());
  return selection;
}

}  // namespace jvmwatch
