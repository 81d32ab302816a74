#include "analysis/gc/logs/span_writer.h"

#include <algorithm>
#include <format>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch::gc_logs {

LogSpan& SpanWriter::create_span() {
  constexpr size_t kMaxSpans = 5000;  // Joining takes quadratic time
  if (logs_.spans.size() == kMaxSpans) {
    throw_error("{}: the log restarts or steps back in time more than {} times; are several JVMs writing to it?",
                *logs_.summary.files().rbegin(), kMaxSpans);
  }
  span_ = &logs_.spans.emplace_back();
  span_->container = container_;
  span_->sequence_number = logs_.spans.size();
  time_ = {};
  last_pause_start_time_.reset();
  open_totals_ = {};
  return *span_;
}

void SpanWriter::start_jvm() {
  if (span_ != nullptr && (!span_->records.empty() || span_->max_gc_id != kUnknown)) end_span();
  get_span().has_jvm_start = true;
}

void SpanWriter::set_time(const Timestamp& timestamp, bool detects_restart) {
  if (!timestamp.uptime && !timestamp.wall_time) return;
  timestamp_ = timestamp;
  if (detects_restart && span_ != nullptr && span_->time_base != TimeBase::kNone) {
    // Threads take their timestamps before they wait for the log's lock, so small steps backward are normal.
    const bool has_other_base = timestamp.uptime.has_value() != (span_->time_base == TimeBase::kUptime);
    const Duration time = timestamp.uptime ? *timestamp.uptime : timestamp.wall_time->time_since_epoch();
    if (has_other_base || span_->last_time - time > std::min<Duration>(1s, time + 5ms)) end_span();
  }
  apply_timestamp();
}

void SpanWriter::apply_timestamp() {
  LogSpan& span = get_span();
  const auto& [uptime, wall_time] = timestamp_;
  if (!uptime && !wall_time) return;
  const bool is_first = span.time_base == TimeBase::kNone;
  if (is_first) span.time_base = uptime ? TimeBase::kUptime : TimeBase::kWallClock;
  if (span.time_base == TimeBase::kWallClock) {
    if (wall_time) time_ = wall_time->time_since_epoch();
  } else if (uptime) {
    time_ = *uptime;
    if (wall_time && span.run.start_unix_nanos() == 0) span.run.set_start_unix_nanos(to_nanos(*wall_time - *uptime));
  } else if (span.run.start_unix_nanos() != 0) {
    time_ = std::clamp(*wall_time - from_nanos<UnixTime>(span.run.start_unix_nanos()), 0ns, kMaxUptime);
  }
  if (is_first) {
    span.first_time = time_;
    for (LogRecord& record : span.records) record.end_time = time_;
    for (TimedTotal& total : span.totals) total.time = time_;
  }
  span.last_time = std::max(span.last_time, time_);
}

void SpanWriter::detect_id_jump(int64_t gc_id) {
  constexpr size_t kMaxSpansForJumps = 1000;  // In a filtered log, every line can be a jump
  if (span_ == nullptr || span_->max_gc_id == kUnknown || gc_id <= span_->max_gc_id + kMaxIdIncrease) return;
  if (logs_.spans.size() < kMaxSpansForJumps) create_span().follows_id_jump = true;
}

void SpanWriter::record_gc_id(int64_t gc_id) {
  LogSpan& span = get_span();
  if (span.first_gc_id == kUnknown) span.first_gc_id = gc_id;
  span.max_gc_id = std::max(span.max_gc_id, gc_id);
}

void SpanWriter::add_pause(LogRecord record) {
  merge_details(get_span().pending_details, record);
  if (span_->pending_details.gc_id == record.gc_id) span_->pending_details = {};
  // One thread runs all pauses, so they are logged in order.
  if (last_pause_start_time_ && record.end_time + kTimestampTolerance < *last_pause_start_time_) {
    end_span();
    apply_timestamp();
    if (record.gc_id != kUnknown) record_gc_id(record.gc_id);
  }
  LogSpan& span = get_span();
  if (span.time_base == TimeBase::kNone) {
    record.end_time = {};
  } else {
    last_pause_start_time_ = record.get_start_time();
    span.first_time = std::clamp(record.get_start_time(), std::min(0ns, span.first_time), span.first_time);
    span.last_time = std::max(span.last_time, record.end_time);
  }
  span.records.push_back(record);
  span.expects_cpu_times = span.has_timed_line = true;
  if (logs_.splits_totals) open_totals_ = {};
}

void SpanWriter::add_cycle_record(LogRecord record) {
  LogSpan& span = get_span();
  record.end_time = time_;
  span.records.push_back(record);
}

LogRecord& SpanWriter::get_pending_details(int64_t gc_id) {
  LogRecord& details = get_span().pending_details;
  if (details.gc_id != gc_id) details = {.gc_id = gc_id};
  return details;
}

LogRecord* SpanWriter::find_last_pause() {
  const bool has_pause =
      span_ != nullptr && !span_->records.empty() && span_->records.back().type == RecordType::kPause;
  return has_pause ? &span_->records.back() : nullptr;
}

void SpanWriter::add_value(uint16_t key, int64_t value) {
  LogSpan& span = get_span();
  Total*& total = open_totals_.at(key);
  if (total == nullptr) total = &span.totals.emplace_back(TimedTotal{.time = time_, .key = key}).total;
  total->add_total({.count = 1, .sum = value, .max = value});
}

void SpanWriter::add_phase(std::string_view name, Duration duration) {
  add_value(kFirstPhase + logs_.phase_names.intern_name(name), to_nanos(duration));
}

void SpanWriter::add_cpu_times(const CpuTimes& times) {
  LogSpan& span = get_span();
  if (!std::exchange(span.has_timed_line, true)) span.leading_cpu_times = times;
  if (!std::exchange(span.expects_cpu_times, false)) return;
  times.visit_totals([&](uint16_t key, int64_t nanos) { add_value(key, nanos); });
}

void SpanWriter::skip_cpu_times() {
  get_span().expects_cpu_times = false;
  span_->has_timed_line = true;
}

void SpanWriter::reject_line(const SourceLine& line) {
  constexpr int kMaxExamples = 5;
  constexpr size_t kMaxExampleBytes = 200;
  v1::GcLogSummary& summary = logs_.summary;
  const std::string& file = *summary.files().rbegin();
  if (!line.is_terminated)
    return add_log_note(summary, std::format("{} is cut: the event on line {} is incomplete.", file, line.number));
  summary.set_unrecognized_lines(summary.unrecognized_lines() + 1);
  if (summary.examples_size() == kMaxExamples) return;
  v1::UnrecognizedLine& example = *summary.add_examples();
  example.set_file(file);
  example.set_line_number(static_cast<int64_t>(line.number));
  example.set_text(truncate_utf8(to_valid_utf8(line.text.substr(0, 2 * kMaxExampleBytes)), kMaxExampleBytes));
}

}  // namespace jvmwatch::gc_logs
