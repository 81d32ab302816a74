#include "analysis/gc/logs/span_joining.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <utility>

namespace jvmwatch::gc_logs {
namespace {

bool is_pause_record(const LogRecord& record) { return record.type == RecordType::kPause; }

bool is_empty_span(const LogSpan& span) { return span.records.empty() && span.totals.empty() && !span.has_jvm_start; }

bool can_be_same_jvm(const LogSpan& run, const LogSpan& span) {
  const auto are_compatible = [](auto first, auto second) { return first == 0 || second == 0 || first == second; };
  if (run.container != span.container || !are_compatible(run.run.pid(), span.run.pid()) ||
      !are_compatible(run.run.collector(), span.run.collector()) ||
      !are_compatible(std::to_underlying(run.time_base), std::to_underlying(span.time_base))) {
    return false;
  }
  if (run.run.start_unix_nanos() == 0 || span.run.start_unix_nanos() == 0) return true;
  // The wall clock drifts from the uptime.
  return std::abs(run.run.start_unix_nanos() - span.run.start_unix_nanos()) < to_nanos(5s + span.first_time / 100);
}

// Returns the index of the first record of `run` that ends after `time`.
size_t find_record_after(const LogSpan& run, Duration time) {
  size_t low = 0, high = run.records.size();
  // Not std::upper_bound: records that two threads logged can be slightly out of order.
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    if (run.records[middle].end_time > time) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Returns the number of records at the start of `span` that `run` has too, as when a file and its copy are given.
size_t count_repeated_records(const LogSpan& run, const LogSpan& span) {
  constexpr size_t kMaxSimultaneousRecords = 16, kMinCertainCount = 8;
  if (span.records.empty() || span.time_base == TimeBase::kNone) return 0;
  const auto is_equal = [](const LogRecord& first, const LogRecord& second) {
    return std::tie(first.end_time, first.duration, first.gc_id, first.type, first.cause_id, first.heap.after) ==
           std::tie(second.end_time, second.duration, second.gc_id, second.type, second.cause_id, second.heap.after);
  };
  const size_t first_index = find_record_after(run, span.records.front().end_time - kTimestampTolerance);
  for (size_t index = first_index; index < std::min(run.records.size(), first_index + kMaxSimultaneousRecords);
       ++index) {
    const auto [run_end, span_end] =
        std::mismatch(run.records.begin() + static_cast<ptrdiff_t>(index), run.records.end(), span.records.begin(),
                      span.records.end(), is_equal);
    const bool is_overlap = run_end == run.records.end() || span_end == span.records.end();
    // Different pauses of ZGC can have the same id, duration and millisecond. They have no sizes.
    const auto has_sizes = [](const LogRecord& record) { return record.heap.after != kUnknown; };
    const auto count = static_cast<size_t>(span_end - span.records.begin());
    const bool is_certain =
        count >= kMinCertainCount || span.has_jvm_start || std::any_of(span.records.begin(), span_end, has_sizes);
    if (is_overlap && count > 0 && is_certain) return count;
  }
  return 0;
}

struct Fit {
  // The best fit is the least.
  std::pair<int64_t, Duration> distance;  // In GC ids and in time
  size_t repeated_count = 0;
};

bool is_before_end(const LogSpan& run, const LogSpan& span) {
  const auto first_pause = std::ranges::find_if(span.records, is_pause_record);
  const auto last_pause = std::find_if(run.records.rbegin(), run.records.rend(), is_pause_record);
  if (first_pause != span.records.end() && last_pause != run.records.rend())
    return first_pause->end_time + kTimestampTolerance < last_pause->get_start_time();
  // Only pauses are logged in strict order.
  return !run.records.empty() &&
         span.first_time + std::min<Duration>(1s, span.first_time) < run.records.back().end_time;
}

std::optional<Fit> fit_span(const LogSpan& run, const LogSpan& span) {
  // A cycle of generational ZGC or CMS keeps its id during many young collections.
  constexpr int64_t kMaxIdDecrease = 64;
  if (!can_be_same_jvm(run, span)) return std::nullopt;
  if (const size_t count = count_repeated_records(run, span); count > 0)
    return Fit{.distance = {-1, 0ns}, .repeated_count = count};
  if (span.has_jvm_start) return std::nullopt;
  const bool has_ids = run.max_gc_id != kUnknown && span.first_gc_id != kUnknown;
  if (span.time_base != TimeBase::kNone && is_before_end(run, span)) return std::nullopt;
  if (has_ids && span.max_gc_id + (span.time_base == TimeBase::kNone ? 1 : kMaxIdDecrease) < run.max_gc_id)
    return std::nullopt;
  const int64_t id_distance = span.first_gc_id == kUnknown ? 0 : std::abs(span.first_gc_id - run.max_gc_id) / 4;
  return Fit{.distance = {id_distance, std::chrono::abs(span.first_time - run.last_time)}};
}

bool is_file_missing_between(const LogSpan& run, const LogSpan& span) {
  if (span.follows_id_jump) return false;
  if (run.max_gc_id != kUnknown && span.first_gc_id > run.max_gc_id + kMaxIdIncrease) return true;
  return run.saving_time && span.creation_time && *span.creation_time - *run.saving_time > 5s;
}

// Reunites the lines of a pause that rotation has separated.
void continue_last_pause(LogSpan& run, LogSpan& span) {
  if (run.expects_cpu_times && span.leading_cpu_times) {
    span.leading_cpu_times->visit_totals([&](uint16_t key, int64_t nanos) {
      run.totals.push_back({.time = span.first_time, .key = key, .total = {.count = 1, .sum = nanos, .max = nanos}});
    });
  }
  const auto pause = std::ranges::find_if(span.records, is_pause_record);
  merge_details(run.pending_details, pause == span.records.end() ? span.pending_details : *pause);
}

void merge_span(LogSpan& run, LogSpan span, const Fit& fit, v1::GcLogSummary& summary) {
  if (fit.repeated_count > 0) {
    const Duration last_repeated_time = span.records[fit.repeated_count - 1].end_time;
    span.records.erase(span.records.begin(), span.records.begin() + static_cast<ptrdiff_t>(fit.repeated_count));
    std::erase_if(span.totals,
                  [&](const TimedTotal& total) { return span.records.empty() || total.time <= last_repeated_time; });
    add_log_note(summary, span.records.empty() ? "A part of the log is given twice, and counts once."
                                               : "Two parts of the log overlap. Each pause counts once, but the phase, "
                                                 "CPU and safepoint times may omit the later part.");
  } else if (is_file_missing_between(run, span)) {
    run.gaps.push_back({.start_time = run.last_time, .end_time = std::max(run.last_time, span.first_time)});
  } else {
    continue_last_pause(run, span);
  }
  // Releases the span's memory while the run's grows.
  for (; !span.records.empty(); span.records.pop_front()) run.records.push_back(span.records.front());
  run.pending_details = span.pending_details;
  if (span.has_timed_line) run.expects_cpu_times = span.expects_cpu_times;
  run.saving_time = span.saving_time;
  run.totals.insert(run.totals.end(), span.totals.begin(), span.totals.end());
  span.run.MergeFrom(run.run);
  run.run = std::move(span.run);
  if (run.time_base == TimeBase::kNone) {
    run.time_base = span.time_base;
    run.first_time = span.first_time;
  }
  run.last_time = std::max(run.last_time, span.last_time);
  run.max_gc_id = std::max(run.max_gc_id, span.max_gc_id);
  run.sequence_number = std::max(run.sequence_number, span.sequence_number);
  run.region_bytes = std::max(run.region_bytes, span.region_bytes);
  run.max_used_bytes_per_region = std::max(run.max_used_bytes_per_region, span.max_used_bytes_per_region);
}

int64_t get_first_unix_nanos(const LogSpan& run) {
  if (run.time_base == TimeBase::kWallClock) return to_nanos(run.first_time);
  return run.run.start_unix_nanos() == 0 ? 0 : run.run.start_unix_nanos() + to_nanos(run.first_time);
}

}  // namespace

std::vector<LogSpan> join_spans(ParsedLogs& logs) {
  std::vector<LogSpan*> spans;
  spans.reserve(logs.spans.size());
  for (LogSpan& span : logs.spans) spans.push_back(&span);
  // The start of a run precedes its other spans, and a span without times or ids follows them.
  std::ranges::stable_sort(spans, {}, [](const LogSpan* span) {
    return std::tuple(!span->has_jvm_start, span->time_base == TimeBase::kNone && is_empty_span(*span),
                      span->first_time, span->first_gc_id, span->creation_time);
  });
  std::vector<LogSpan> runs;
  runs.reserve(spans.size());
  for (LogSpan* span : spans) {
    LogSpan* best_run = nullptr;
    Fit best_fit;
    for (LogSpan& run : runs) {
      const auto fit = fit_span(run, *span);
      if (!fit || (best_run != nullptr && best_fit.distance < fit->distance)) continue;
      best_run = &run;
      best_fit = *fit;
    }
    if (best_run == nullptr) {
      runs.push_back(std::move(*span));
    } else {
      merge_span(*best_run, std::move(*span), best_fit, logs.summary);
    }
  }
  logs.spans.clear();
  // A header or a few lines without figures are not a run of their own.
  if (!std::ranges::all_of(runs, is_empty_span)) std::erase_if(runs, is_empty_span);
  std::ranges::sort(runs, {}, &LogSpan::sequence_number);
  if (std::ranges::all_of(runs, [](const LogSpan& run) { return get_first_unix_nanos(run) != 0; }))
    std::ranges::stable_sort(runs, {}, get_first_unix_nanos);
  return runs;
}

}  // namespace jvmwatch::gc_logs
