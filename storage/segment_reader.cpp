#include "storage/segment_reader.h"

#include <filesystem>
#include <ranges>
#include <system_error>

#include "base/gzip.h"
#include "base/units.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxSegmentBytes = kGiB;
constexpr size_t kSegmentHeadBytes = 16 * kKiB;

// A pause is written when it ends, after the samples that were taken during it. So events are out of order, but by
// less than this unless a pause lasts over ten minutes.
constexpr uint64_t kSegmentMarginBytes = kMiB;

TimeRange::Instant get_event_instant(const v1::Event& event, Uptime end_time) {
  return {.time = from_nanos<UnixTime>(event.time_unix_nanos()),
          .age = end_time - from_nanos<Uptime>(event.uptime_nanos())};
}

// Whether an event between the first events of two consecutive segments may be in `range`.
bool may_overlap(const TimeRange& range, std::optional<TimeRange::Instant> first,
                 std::optional<TimeRange::Instant> next) {
  if (!first || !next) return true;
  const bool has_clock_step = std::chrono::abs((next->time - first->time) - (first->age - next->age)) > kMaxClockError;
  return (has_clock_step && range.has_wall_clock_bound()) || range.overlaps(*first, *next);
}

void visit_segment_events(const std::string& path, std::string_view bytes, const EventVisitor& visit_event,
                          RecordingSummary& summary) {
  v1::Event event;
  parse_file_records(path, bytes, event, [&] { visit_event(event); }, summary);
}

}  // namespace

RecordingReader::RecordingReader(const std::string& path) {
  if (std::filesystem::is_directory(path)) {
    run_directory_ = resolve_run_directory(path);
    segment_paths_ = list_matching_paths(run_directory_, is_segment_name);
  } else {
    segment_paths_ = {path};
    single_segment_ = read_maybe_gzipped(path, kMaxSegmentBytes);
  }
}

std::string RecordingReader::read_segment_file(const std::string& path, bool is_head_only) const {
  if (run_directory_.empty()) return single_segment_.substr(0, is_head_only ? kSegmentHeadBytes : std::string::npos);
  try {
    return is_head_only ? read_maybe_gzipped_prefix(path, kSegmentHeadBytes)
                        : read_maybe_gzipped(path, kMaxSegmentBytes);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    return "";  // A running JVM has removed it since the listing
  }
}

std::optional<v1::Event> RecordingReader::read_first_event(const std::string& path) const {
  std::optional<v1::Event> first;
  const auto keep_first = [&](const v1::Event& event) {
    if (!first) first = event;
  };
  RecordingSummary summary;
  visit_segment_events(path, read_segment_file(path, true), keep_first, summary);
  return first;
}

std::optional<v1::Event> RecordingReader::find_first_event() const {
  for (const std::string& path : segment_paths_) {
    if (auto event = read_first_event(path)) return event;
  }
  return std::nullopt;
}

std::optional<v1::Event> RecordingReader::find_last_event() const {
  std::optional<v1::Event> last;
  const auto keep_last = [&](const v1::Event& event) {
    if (last && event.uptime_nanos() < last->uptime_nanos()) return;
    if (!last) last.emplace();
    last->set_uptime_nanos(event.uptime_nanos());
    last->set_time_unix_nanos(event.time_unix_nanos());
  };
  RecordingSummary summary;
  for (const std::string& path : segment_paths_ | std::views::reverse) {
    visit_segment_events(path, read_segment_file(path, false), keep_last, summary);
    if (last) break;
  }
  return last;
}

std::vector<std::string> RecordingReader::select_segments(const TimeRange& range, Uptime end_time) const {
  if (!range.is_bounded()) return segment_paths_;
  const size_t count = segment_paths_.size();
  std::vector<std::optional<TimeRange::Instant>> starts(count + 1);
  for (size_t i = 0; i < count; ++i) {
    if (const auto event = read_first_event(segment_paths_[i])) starts[i] = get_event_instant(*event, end_time);
  }
  if (const auto event = find_last_event()) starts[count] = get_event_instant(*event, end_time);
  std::vector<bool> is_selected(count);
  const auto select_with_margin = [&](auto indexes) {
    uint64_t distance_bytes = kSegmentMarginBytes;
    for (const size_t i : indexes) {
      const bool is_overlapping = may_overlap(range, starts[i], starts[i + 1]);
      if (is_overlapping || distance_bytes < kSegmentMarginBytes) is_selected[i] = true;
      std::error_code error;
      const uint64_t bytes = std::filesystem::file_size(segment_paths_[i], error);
      distance_bytes = is_overlapping ? 0 : distance_bytes + (error ? 0 : bytes);
    }
  };
  select_with_margin(std::views::iota(0uz, count));
  select_with_margin(std::views::iota(0uz, count) | std::views::reverse);
  std::vector<std::string> paths;
  for (size_t i = 0; i < count; ++i) {
    if (is_selected[i]) paths.push_back(segment_paths_[i]);
  }
  return paths;
}

RecordingSummary RecordingReader::read_events(const EventVisitor& visit_event, const TimeRange& range,
                                              Uptime end_time) const {
  const EventVisitor visit_if_in_range = [&](const v1::Event& event) {
    if (range.contains(get_event_instant(event, end_time))) visit_event(event);
  };
  RecordingSummary summary;
  for (const std::string& path : select_segments(range, end_time)) {
    visit_segment_events(path, read_segment_file(path, false), range.is_bounded() ? visit_if_in_range : visit_event,
                         summary);
  }
  return summary;
}

RecordingSummary read_recording(const std::string& path, const EventVisitor& visit_event) {
  return RecordingReader(path).read_events(visit_event);
}

void read_segment(std::string_view bytes, const EventVisitor& visit_event, RecordingSummary& summary) {
  v1::Event event;
  parse_records(bytes, event, [&] { visit_event(event); }, summary);
}

}  // namespace jvmwatch
