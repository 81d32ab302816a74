#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time_range.h"
#include "jvmwatch/v1/history.pb.h"
#include "storage/segment_reader.h"

namespace jvmwatch {

// The part of a run that is in a time range.
struct RunSelection {
  RecordingSummary summary;
  // Of the events that were read. Nullopt if there were none.
  std::optional<v1::Period> event_period;
  // The selected period whose events have been deleted. Nullopt if there is none, and then `intervals` is empty.
  std::optional<v1::Period> downsampled_period;
  // They cover both periods, and count each event once. The first and the last may extend beyond the range.
  std::vector<v1::HistoryInterval> intervals;
  bool has_clock_step = false;  // Between any of the selected events or intervals

  std::optional<v1::Period> get_period() const;
};

// Reads a run's downsampled history together with its recent events.
class RunReader {
 public:
  // `path` is as for RecordingReader, or a history file.
  explicit RunReader(const std::string& path);

  // The whole run, as far as it is on disk. Nullopt if it has no data.
  std::optional<v1::Period> find_run_period() const;

  // Reads only the history.
  RunSelection select_intervals(const TimeRange& range = {}) const;

  // Also visits the events in `range`, in write order.
  RunSelection read_range(const EventVisitor& visit_event, const TimeRange& range = {}) const;

  // Returns the ages that select `period`, which steps of the wall clock do not affect.
  TimeRange convert_to_ages(const v1::Period& period) const;

 private:
  void read_history_file(const std::string& path);
  Uptime get_end_time(const TimeRange& range) const;

  std::optional<RecordingReader> recording_;
  std::optional<v1::Event> first_event_;
  RecordingSummary history_summary_;
  std::vector<v1::HistoryInterval> intervals_;
  mutable std::optional<Uptime> end_time_;  // Read once, because a running JVM moves it
};

}  // namespace jvmwatch
