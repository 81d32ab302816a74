#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/time_range.h"
#include "jvmwatch/v1/events.pb.h"
#include "storage/record_file.h"

namespace jvmwatch {

// The event object is reused between calls.
using EventVisitor = std::function<void(const v1::Event&)>;

// Reads the segments of one run.
class RecordingReader {
 public:
  // `path` is a run directory, an output directory (selecting its newest run) or one segment, which may be gzipped.
  // Each method throws if `path` is not a recording or has a newer format version.
  explicit RecordingReader(const std::string& path);

  // Empty if `path` is a segment.
  const std::string& get_run_directory() const { return run_directory_; }

  // Each returns nullopt if there is no event.
  std::optional<v1::Event> find_first_event() const;
  std::optional<v1::Event> find_last_event() const;  // Has only the times

  // Visits the events in `range` in write order, and reads only the first event of a segment that is outside it. An
  // event's age is the time from its uptime to `end_time`.
  RecordingSummary read_events(const EventVisitor& visit_event, const TimeRange& range = {},
                               Uptime end_time = {}) const;

 private:
  std::string read_segment_file(const std::string& path, bool is_head_only) const;
  std::optional<v1::Event> read_first_event(const std::string& path) const;
  std::vector<std::string> select_segments(const TimeRange& range, Uptime end_time) const;

  std::string run_directory_;
  std::vector<std::string> segment_paths_;
  std::string single_segment_;  // The contents of a `path` that is a file, which may be a pipe
};

// Visits every event in write order.
RecordingSummary read_recording(const std::string& path, const EventVisitor& visit_event);

// Like read_recording, for the contents of one segment.
void read_segment(std::string_view bytes, const EventVisitor& visit_event, RecordingSummary& summary);

}  // namespace jvmwatch
