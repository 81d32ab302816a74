#include "analysis/gc/logs/log_report.h"

#include <algorithm>
#include <array>
#include <format>
#include <tuple>
#include <variant>
#include <vector>

#include "analysis/gc/gc_advice.h"
#include "analysis/gc/gc_analysis.h"
#include "analysis/gc/logs/record_converter.h"
#include "analysis/gc/logs/span_joining.h"
#include "base/error.h"
#include "base/units.h"

namespace jvmwatch::gc_logs {
namespace {

// Bounds the times that are added to each other.
constexpr Duration kMaxTimelineTime = 24h * 365 * 140;

using Totals = std::array<Total, kTotalKeyCount>;

int64_t count_pauses(const LogSpan& run) {
  return std::ranges::count(run.records, RecordType::kPause, &LogRecord::type);
}

// A log without pauses shows that there were none only if it would show collections, and has none.
bool are_pauses_unknown(const LogSpan& run) {
  if (std::ranges::contains(run.records, RecordType::kPause, &LogRecord::type)) return false;
  return !run.records.empty() || run.max_gc_id > 0 || run.run.collector() == v1::COLLECTOR_UNKNOWN;
}

// Without an uptime, times count from the first line.
void convert_to_uptime(LogSpan& run) {
  if (run.time_base != TimeBase::kWallClock) return;
  const Duration origin = run.first_time;
  run.run.set_start_unix_nanos(to_nanos(origin));
  run.time_base = TimeBase::kUptime;
  run.first_time -= origin;
  run.last_time -= origin;
  for (LogRecord& record : run.records) record.end_time -= origin;
  for (TimedTotal& total : run.totals) total.time -= origin;
  for (LogSpan::Gap& gap : run.gaps) gap = {.start_time = gap.start_time - origin, .end_time = gap.end_time - origin};
}

void copy_total(const Total& total, v1::PhaseStatistics& statistics) {
  statistics.set_count(total.count);
  statistics.set_total_nanos(total.sum);
  statistics.set_max_nanos(total.max);
}

class LogReportBuilder {
 public:
  LogReportBuilder(ParsedLogs& logs, const LogSelection& selection)
      : logs_(logs), summary_(logs.summary), selection_(selection), runs_(join_spans(logs)) {}

  v1::GcReport build_report() {
    std::ranges::for_each(runs_, convert_to_uptime);
    select_runs();
    lay_out_runs();
    check_time_range();
    for (const SelectedRun& run : selected_runs_) analyze_run(run);
    if (selection_.time_range.is_bounded() && !start_time_)
      throw_error("the log has nothing {}", selection_.time_range.format());

    v1::Run run = main_run_->run;
    run.set_start_unix_nanos(has_wall_clock_ ? selected_runs_.front().run->run.start_unix_nanos() : 0);
    report_ = analysis_.build_report(run);
    set_times();
    set_rates();
    set_totals();
    add_notes();
    *report_.mutable_log() = std::move(summary_);
    report_.clear_advice();
    for (v1::Finding& finding : find_gc_problems(report_)) *report_.add_advice() = std::move(finding);
    return std::move(report_);
  }

 private:
  struct SelectedRun {
    const LogSpan* run = nullptr;
    Duration time_offset{};  // On the report's timeline
  };

  void select_runs() {
    if (selection_.run_number > runs_.size())
      throw_error("--run {}: the log has {}", selection_.run_number, format_count(runs_.size(), "JVM run"));
    main_run_ = &runs_[selection_.run_number == 0 ? runs_.size() - 1 : selection_.run_number - 1];
    if (selection_.run_number == 0) {
      const auto rank_run = [](const LogSpan& run) {
        return std::tuple(std::ranges::contains(run.records, RecordType::kPause, &LogRecord::type),
                          !run.records.empty(), &run);
      };
      main_run_ = &*std::ranges::max_element(runs_, {}, rank_run);
    }
    const auto get_traits = [](const LogSpan& run) { return std::tuple(run.time_base, are_pauses_unknown(run)); };
    const auto main_traits = get_traits(*main_run_);
    for (const LogSpan& run : runs_) {
      const v1::Collector collector = run.run.collector(), main_collector = main_run_->run.collector();
      const bool is_comparable =
          get_traits(run) == main_traits && (collector == main_collector || collector == v1::COLLECTOR_UNKNOWN ||
                                             main_collector == v1::COLLECTOR_UNKNOWN);
      const bool is_selected = &run == main_run_ || (selection_.run_number == 0 && is_comparable);
      if (is_selected) selected_runs_.push_back({.run = &run});
      v1::LoggedRun& logged = *summary_.add_runs();
      *logged.mutable_run() = run.run;
      logged.set_analyzed(is_selected);
      if (!are_pauses_unknown(run)) logged.set_pauses(count_pauses(run));
      if (run.time_base == TimeBase::kNone) continue;
      logged.set_start_uptime_nanos(to_nanos(run.first_time));
      logged.set_end_uptime_nanos(to_nanos(run.last_time));
    }
    summary_.set_pauses_unknown(are_pauses_unknown(*main_run_));
    summary_.set_times_unknown(main_run_->time_base == TimeBase::kNone);
  }

  // Keeps the wall-clock distances of the runs if they are known and do not overlap. Otherwise each follows the last.
  void lay_out_runs() {
    const auto try_layout = [&](bool uses_wall_clock) {
      const int64_t origin_nanos = selected_runs_.front().run->run.start_unix_nanos();
      timeline_end_ = selected_runs_.front().run->first_time;
      for (auto& [run, time_offset] : selected_runs_) {
        if (uses_wall_clock && run->run.start_unix_nanos() == 0) return false;
        time_offset =
            uses_wall_clock ? from_nanos(run->run.start_unix_nanos() - origin_nanos) : timeline_end_ - run->first_time;
        if (run->first_time + time_offset < timeline_end_) return false;
        timeline_end_ = std::min(run->last_time + time_offset, kMaxTimelineTime);
      }
      return true;
    };
    has_wall_clock_ = try_layout(true);
    if (!has_wall_clock_) try_layout(false);
  }

  void check_time_range() const {
    if (selection_.time_range.is_bounded() && summary_.times_unknown())
      throw_error("--since and --until need timestamps, and the log has none");
    const auto has_date = [](const SelectedRun& selected) { return selected.run->run.start_unix_nanos() != 0; };
    if (selection_.time_range.has_wall_clock_bound() && !std::ranges::all_of(selected_runs_, has_date)) {
      throw_error(
          "the log has no wall-clock times; give --since and --until an age, such as 10m. The JVM logs them with the "
          "`time` decorator of -Xlog, or with -XX:+PrintGCDateStamps");
    }
  }

  Duration convert_bound(const TimeBound& bound, const SelectedRun& selected) const {
    if (const auto* age = std::get_if<Duration>(&bound))
      return timeline_end_ - selected.time_offset - std::min(*age, kMaxTimelineTime);
    return std::clamp(std::get<UnixTime>(bound).time_since_epoch(), 0ns, kMaxTimelineTime) -
           from_nanos(selected.run->run.start_unix_nanos());
  }

  void analyze_run(const SelectedRun& selected) {
    const LogSpan& run = *selected.run;
    const TimeRange& range = selection_.time_range;
    const Duration since = range.since ? convert_bound(*range.since, selected) : Duration::min();
    const Duration until = range.until ? convert_bound(*range.until, selected) : Duration::max();
    const auto is_selected = [&](Duration time) { return since <= time && time < until; };
    const Duration start = std::max(since, run.first_time), end = std::min(until, run.last_time);
    if (start > end) return;
    if (!start_time_) start_time_ = start + selected.time_offset;
    end_time_ = end + selected.time_offset;
    Duration covered = end - start;
    for (const auto& [gap_start, gap_end] : run.gaps) {
      covered -= std::clamp(gap_end, start, end) - std::clamp(gap_start, start, end);
      gap_count_ += gap_start <= end && gap_end >= start ? 1 : 0;
    }
    covered_time_ = std::min(covered_time_ + covered, kMaxTimelineTime);

    for (const auto& [time, key, total] : run.totals) {
      if (is_selected(time)) totals_.at(key).add_total(total);
    }
    RecordConverter converter(run, logs_.causes, selected.time_offset, analysis_, statistics_);
    for (const LogRecord& record : run.records)
      converter.add_record(record,
                           is_selected(record.type == RecordType::kPause ? record.get_start_time() : record.end_time));
    converter.finish();
  }

  void set_times() {
    report_.clear_throughput();
    if (summary_.pauses_unknown()) report_.clear_pauses();
    report_.set_start_uptime_nanos(to_nanos(start_time_.value_or(0ns)));
    report_.set_end_uptime_nanos(to_nanos(end_time_));
    if (summary_.times_unknown()) return report_.clear_timeline();
    summary_.set_covered_nanos(to_nanos(covered_time_));
    if (has_wall_clock_) {
      report_.set_start_unix_nanos(report_.run().start_unix_nanos() + report_.start_uptime_nanos());
      report_.set_end_unix_nanos(report_.run().start_unix_nanos() + report_.end_uptime_nanos());
    }
    // An excerpt with one pause covers nothing else.
    const Seconds paused_time = from_nanos(report_.pauses().total_nanos() - statistics_.nested_pauses.sum);
    const bool is_excerpt = report_.pauses().count() < 2 && !main_run_->has_jvm_start;
    if (!summary_.pauses_unknown() && !is_excerpt && covered_time_ > paused_time + kTimestampTolerance)
      report_.set_throughput(1 - paused_time / covered_time_);
  }

  // GcAnalysis cannot compute these from events that have the heap as one pool.
  void set_rates() {
    const auto to_bytes = [](double bytes) { return static_cast<int64_t>(std::clamp(bytes, -9e18, 9e18)); };
    report_.clear_allocation_bytes_per_second();
    report_.clear_promotion_bytes_per_second();
    report_.clear_promoted_bytes();
    report_.clear_old_growth_bytes();
    if (const auto& [bytes, seconds] = statistics_.allocation; seconds > 0)
      report_.set_allocation_bytes_per_second(bytes / seconds);
    if (const auto& [bytes, seconds] = statistics_.promotion; seconds > 0)
      report_.set_promotion_bytes_per_second(std::max(0.0, bytes / seconds));
    if (statistics_.old_growth_bytes) {
      report_.set_promoted_bytes(to_bytes(std::max(0.0, statistics_.promoted_bytes)));
      report_.set_old_growth_bytes(to_bytes(*statistics_.old_growth_bytes));
    }
    report_.set_evacuation_failures(statistics_.evacuation_failure_count);
  }

  void set_phases() {
    Total concurrent_time;
    for (uint16_t id = 0; id < NameTable::kMaxNames; ++id) {
      const Total& total = totals_.at(kFirstPhase + id);
      if (total.count == 0) continue;
      v1::PhaseStatistics& phase = *report_.add_phases();
      phase.set_name(logs_.phase_names.get_name(id));
      phase.set_concurrent(phase.name().starts_with("Concurrent") || phase.name().starts_with("Coalescing"));
      copy_total(total, phase);
      if (phase.concurrent()) concurrent_time.add_total(total);
    }
    std::sort(report_.mutable_phases()->pointer_begin(), report_.mutable_phases()->pointer_end(),
              [](const auto* a, const auto* b) {
                return a->total_nanos() != b->total_nanos() ? a->total_nanos() > b->total_nanos()
                                                            : a->name() < b->name();
              });
    if (statistics_.has_cycle_without_duration) report_.set_concurrent_nanos(concurrent_time.sum);
  }

  void set_totals() {
    set_phases();
    if (totals_[kRealTime].count > 0) {
      v1::GcCpuTimes& times = *report_.mutable_cpu_times();
      times.set_pauses(totals_[kRealTime].count);
      times.set_user_nanos(totals_[kUserTime].sum);
      times.set_system_nanos(totals_[kSystemTime].sum);
      times.set_real_nanos(totals_[kRealTime].sum);
      copy_total(totals_[kStarvedTime], *times.mutable_starved());
      copy_total(totals_[kHighSystemTime], *times.mutable_high_system());
    }
    if (totals_[kSafepointTime].count > 0) {
      v1::SafepointStatistics& safepoints = *report_.mutable_safepoints();
      safepoints.set_count(totals_[kSafepointTime].count);
      safepoints.set_total_nanos(totals_[kSafepointTime].sum);
      safepoints.set_max_nanos(totals_[kSafepointTime].max);
      if (totals_[kTimeToSafepoint].count > 0)
        copy_total(totals_[kTimeToSafepoint], *safepoints.mutable_time_to_safepoint());
    }
    if (totals_[kStallTime].count > 0) copy_total(totals_[kStallTime], *report_.mutable_allocation_stalls());
    const Total& threshold = totals_[kTenuringThreshold];
    if (threshold.count == 0) return;
    report_.set_mean_tenuring_threshold(static_cast<double>(threshold.sum) / static_cast<double>(threshold.count));
    size_t end_key = kFirstPhase;
    while (end_key > kFirstAge && totals_.at(end_key - 1).count == 0) --end_key;
    for (size_t key = kFirstAge; key < end_key; ++key)
      report_.add_survivor_bytes_by_age(totals_.at(key).sum / threshold.count);
  }

  void add_notes() {
    const auto add_note = [&](bool is_relevant, const std::string& note) {
      if (is_relevant) summary_.add_notes(note);
    };
    add_note(runs_.size() > 1 && selection_.run_number == 0,
             std::format(
                 "The log has {} JVM runs. The figures cover {}, and the live set is that of the last. "
                 "--run N selects one.",
                 runs_.size(),
                 selected_runs_.size() == runs_.size()
                     ? "all of them"
                     : std::format("{} of them, as the others differ in collector or logging", selected_runs_.size())));
    add_note(gap_count_ > 0,
             std::format("The log has {}, as if a rotated file is missing. The figures exclude that time.",
                         format_count(gap_count_, "gap")));
    add_note(summary_.pauses_unknown(),
             main_run_->run.collector() == v1::COLLECTOR_ZGC
                 ? "This log cannot show pauses: ZGC logs them only with -Xlog:gc* or -Xlog:gc,gc+phases."
                 : "This log cannot show pauses: it lacks the lines of -Xlog:gc, or of -verbose:gc on JDK 8.");
    add_note(summary_.times_unknown() && statistics_.record_count > 0,
             "The log has no timestamps, so throughput and rates are unknown. Add the `uptime` decorator to -Xlog, or "
             "-XX:+PrintGCTimeStamps on JDK 8.");
    const Total& nested = statistics_.nested_pauses;
    add_note(
        nested.count > 0,
        std::format("The JVM logged {} as part of a longer one too. Pause times are as logged, so their total has {} "
                    "twice; throughput counts that once.",
                    format_count(nested.count, "pause"), format_duration(from_nanos(nested.sum))));
  }

  ParsedLogs& logs_;
  v1::GcLogSummary& summary_;
  const LogSelection& selection_;
  std::vector<LogSpan> runs_;
  const LogSpan* main_run_ = nullptr;  // The last selected run that has pauses
  std::vector<SelectedRun> selected_runs_;
  bool has_wall_clock_ = false;
  Duration timeline_end_{};

  GcAnalysis analysis_;
  RecordStatistics statistics_;
  Totals totals_{};
  std::optional<Duration> start_time_;
  Duration end_time_{}, covered_time_{};
  size_t gap_count_ = 0;
  v1::GcReport report_;
};

}  // namespace

v1::GcReport build_log_report(ParsedLogs& logs, const LogSelection& selection) {
  return LogReportBuilder(logs, selection).build_report();
}

}  // namespace jvmwatch::gc_logs
