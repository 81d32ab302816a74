#pragma once

#include <array>
#include <optional>

#include "analysis/gc/gc_analysis.h"
#include "analysis/gc/logs/log_span.h"

namespace jvmwatch::gc_logs {

// Bytes over the time in which they could be observed.
struct ByteRate {
  void add_interval(double interval_bytes, Duration interval) {
    bytes += interval_bytes;
    seconds += to_seconds(interval);
  }

  double bytes = 0, seconds = 0;
};

// What the events cannot carry, summed over the analyzed runs.
struct RecordStatistics {
  ByteRate allocation, promotion;
  double promoted_bytes = 0;
  std::optional<double> old_growth_bytes;
  int64_t evacuation_failure_count = 0;
  int64_t record_count = 0;
  bool has_cycle_without_duration = false;
  Total nested_pauses;  // The log includes each in the duration of another pause
};

// Turns the records of one run into the events that the agent would have recorded.
class RecordConverter {
 public:
  // Adding `time_offset` to a record's time gives the event's uptime.
  RecordConverter(const LogSpan& run, const NameTable& causes, Duration time_offset, GcAnalysis& analysis,
                  RecordStatistics& statistics);

  // In order. A record that is not `is_selected` only provides context.
  void add_record(const LogRecord& record, bool is_selected);
  void finish();

 private:
  void add_pause(LogRecord pause);
  void add_cycle(const LogRecord& cycle);
  void finish_pending_cycle();
  void detect_nesting(LogRecord& pause);
  void derive_generations(LogRecord& pause) const;
  void update_rates(const LogRecord& pause);
  uint16_t find_cause_id(const LogRecord& pause) const;

  const LogSpan& run_;
  const NameTable& causes_;
  const Duration time_offset_;
  const int64_t region_bytes_;
  GcAnalysis& analysis_;
  RecordStatistics& statistics_;
  v1::Event pause_event_, cycle_event_;  // Reused, to avoid allocations

  std::array<LogRecord, 2> cycle_starts_;  // Indexed by is_young_only
  std::optional<LogRecord> last_pause_, last_sized_pause_;
  std::optional<LogRecord> pending_cycle_;  // Of Shenandoah, or of CMS until a pause shows the heap after it
  bool has_selected_record_ = false;
  bool is_young_cycle_ = false, has_last_cycle_pause_ = false;
  std::optional<int64_t> first_old_bytes_, last_old_bytes_;
  size_t next_gap_index_ = 0;
};

}  // namespace jvmwatch::gc_logs
