#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/gc/logs/log_span.h"

namespace jvmwatch::gc_logs {

struct Timestamp {
  std::optional<Duration> uptime;
  std::optional<UnixTime> wall_time;
};

struct SourceLine {
  std::string_view text;
  size_t number = 0;
  bool is_terminated = true;
};

// Collects what the parsers find in one file's output of one container. It starts a new span wherever the output may
// be that of another run, or of another part of the same run; join_spans() decides which.
class SpanWriter {
 public:
  SpanWriter(ParsedLogs& logs, std::string_view container) : logs_(logs), container_(container) {}

  LogSpan& get_span() { return span_ != nullptr ? *span_ : create_span(); }
  v1::Collector get_collector() const { return span_ != nullptr ? span_->run.collector() : v1::COLLECTOR_UNKNOWN; }
  void end_span() { span_ = nullptr; }
  void start_jvm();

  // With `detects_restart`, a large step backward starts a new span.
  void set_time(const Timestamp& timestamp, bool detects_restart);
  Duration get_time() const { return time_; }
  // Starts a new span if `gc_id` skips collections, as when rotated files were concatenated in the wrong order.
  void detect_id_jump(int64_t gc_id);
  void record_gc_id(int64_t gc_id);

  uint16_t intern_cause(std::string_view cause) { return logs_.causes.intern_name(cause); }
  void add_pause(LogRecord record);
  // Sets the record's time.
  void add_cycle_record(LogRecord record);
  // The details for the pause `gc_id`, from the lines before its last one.
  LogRecord& get_pending_details(int64_t gc_id);
  // Null unless the last record is a pause.
  LogRecord* find_last_pause();

  void add_value(uint16_t key, int64_t value);
  void add_phase(std::string_view name, Duration duration);
  // Ignored after skip_cpu_times(), until the next pause.
  void add_cpu_times(const CpuTimes& times);
  void skip_cpu_times();

  // Counts the line as unrecognized, or notes that the file is cut if the line is not terminated.
  void reject_line(const SourceLine& line);

 private:
  LogSpan& create_span();
  void apply_timestamp();

  ParsedLogs& logs_;
  const std::string container_;
  LogSpan* span_ = nullptr;
  Timestamp timestamp_;
  Duration time_{};
  std::optional<Duration> last_pause_start_time_;
  std::array<Total*, kTotalKeyCount> open_totals_{};  // In span_->totals
};

}  // namespace jvmwatch::gc_logs
