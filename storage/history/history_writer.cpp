#include "storage/history/history_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <system_error>

#include "analysis/history/intervals.h"
#include "base/error.h"
#include "base/units.h"
#include "storage/record_file.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr Duration kMaxNewIntervalDuration = 1min;

// The limit grows with the uptime, so that a month of daily restarts takes little more space than one long run.
uint64_t compute_history_limit(const v1::Period& last_period, uint64_t max_bytes) {
  constexpr double kBytesPerDay = 32 * kKiB;
  const double day_count = Seconds(from_nanos(last_period.end_uptime_nanos())) / 24h;
  return std::min({max_bytes, kMiB, static_cast<uint64_t>(kBytesPerDay * (1 + std::max(0.0, day_count)))});
}

// Merges neighbors up to a width that is proportional to the square root of their age. That gives between
// `min_count` and twice as many intervals, of which the oldest are at most twice as wide as in an even division.
std::string merge_by_age(std::string_view file, std::string_view header, int64_t end_uptime_nanos, double min_count) {
  std::string merged_file(header);
  v1::HistoryInterval interval, merged;
  double total_nanos = 0;
  const auto add_interval = [&] {
    const v1::Period& first = merged.has_period() ? merged.period() : interval.period();
    const auto age_nanos = static_cast<double>(end_uptime_nanos - first.start_uptime_nanos());
    const auto width_nanos = static_cast<double>(interval.period().end_uptime_nanos() - first.start_uptime_nanos());
    total_nanos = std::max(total_nanos, age_nanos);
    if (merged.has_period() && width_nanos * min_count > 2 * std::sqrt(age_nanos * total_nanos)) {
      append_record(merged_file, merged);
      merged.Clear();
    }
    merge_interval(merged, interval);
  };
  RecordingSummary summary;
  parse_records(file, interval, add_interval, summary);
  append_record(merged_file, merged);
  return merged_file;
}

std::string compact_history(std::string_view file, std::string_view header, int64_t end_uptime_nanos,
                            uint64_t max_bytes) {
  constexpr double kMinIntervalBytes = 200, kCountFactor = 0.8;
  double min_count = static_cast<double>(max_bytes) / kMinIntervalBytes;
  while (true) {
    std::string compacted = merge_by_age(file, header, end_uptime_nanos, min_count);
    if (compacted.size() <= max_bytes || min_count < 1) return compacted;
    min_count *= kCountFactor;
  }
}

}  // namespace

void HistoryWriter::add_event(const v1::Event& event) {
  const std::lock_guard lock(mutex_);
  builder_.add_event(event);
  has_vm_exit_ = has_vm_exit_ || event.has_vm_exit();
}

bool HistoryWriter::is_interval_due() const {
  const std::lock_guard lock(mutex_);
  return get_duration(builder_.get_interval().period()) >= kMaxNewIntervalDuration ||
         (has_vm_exit_ && has_started_file_);
}

uint64_t HistoryWriter::write_interval(const RunDirectory& directory, std::string_view header, uint64_t max_bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (builder_.get_interval().has_period()) merge_interval(unsaved_interval_, builder_.take_interval());
  }
  if (!unsaved_interval_.has_period()) return 0;
  has_started_file_ = true;
  try {
    const uint64_t added_bytes =
        append_unsaved_interval(directory, header, compute_history_limit(unsaved_interval_.period(), max_bytes));
    unsaved_interval_.Clear();
    return added_bytes;
  } catch (const std::runtime_error&) {
    return 0;  // The next call retries. The segments' writes report a failing disk
  }
}

uint64_t HistoryWriter::append_unsaved_interval(const RunDirectory& directory, std::string_view header,
                                                uint64_t max_bytes) {
  // Not kept open, so that the agent holds one descriptor less.
  FileDescriptor file = open_file(directory.get_descriptor(), kHistoryFileName, O_RDWR | O_CREAT | O_APPEND);
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (size < 0) throw_system_error("cannot seek in {}", kHistoryFileName);
  std::string addition(size == 0 ? header : "");
  append_record(addition, unsaved_interval_);
  if (size + addition.size() > max_bytes) {
    lseek(file.get(), 0, SEEK_SET);
    const std::string contents = read_all(file.get()) + addition;
    file = {};
    const std::string compacted =
        compact_history(contents, header, unsaved_interval_.period().end_uptime_nanos(), max_bytes / 4 * 3);
    directory.replace_file(kHistoryFileName, compacted);
    return std::max<int64_t>(0, std::ssize(compacted) - size);
  }
  try {
    write_all(file.get(), addition);
  } catch (const std::system_error&) {
    // A partial record would make all later records unreadable.
    if (ftruncate(file.get(), size) != 0) throw_system_error("cannot truncate {}", kHistoryFileName);
    throw;
  }
  return addition.size();
}

}  // namespace jvmwatch
