#include "exporters/recording/recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "storage/disk_budget.h"
#include "storage/history/history_writer.h"
#include "storage/record_file.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr uint64_t kReservedHeaderBytes = 1024;
constexpr size_t kMaxUnsavedFileCount = 16;
constexpr int kMaxReportWriteAttempts = 4;

}  // namespace

Recorder::Recorder(const std::string& output_directory, uint64_t max_disk_bytes, std::string run_name,
                   HealthListener on_health_change)
    : max_disk_bytes_(max_disk_bytes),
      run_name_(std::move(run_name)),
      on_health_change_(std::move(on_health_change)),
      is_default_output_directory_(output_directory == get_default_output_directory()),
      history_writer_(std::make_unique<HistoryWriter>()),
      // Not on the disk thread: HotSpot temporarily changes the working directory during start-up.
      output_directory_(std::filesystem::absolute(output_directory)),
      max_history_bytes_(max_disk_bytes / 8) {}

Recorder::~Recorder() = default;

void Recorder::set_run(const v1::Run& run) {
  std::string header = serialize_file_header(run);
  const std::lock_guard lock(mutex_);
  file_header_ = std::move(header);
}

std::string Recorder::copy_file_header() const {
  const std::lock_guard lock(mutex_);
  return file_header_;
}

void Recorder::append_event(const v1::Event& event) {
  // First, so that the history includes every event in a segment by the time that the segment is closed.
  history_writer_->add_event(event);
  const size_t size = event.ByteSizeLong();
  const std::lock_guard lock(mutex_);
  if (pending_batch_.records.size() + size > kMaxBufferedBytes) {
    ++dropped_count_;
    return;
  }
  append_record(pending_batch_.records, event);
  pending_batch_.record_end_offsets.push_back(pending_batch_.records.size());
}

void Recorder::save_file(const std::string& name, std::string bytes) {
  const std::lock_guard lock(mutex_);
  pending_batch_.files[name] = std::move(bytes);
  if (name == saved_report_name_) saved_report_name_.clear();
}

void Recorder::flush() {
  std::unique_lock lock(mutex_);
  if (pending_batch_.records.empty() && pending_batch_.files.empty()) return;
  ++requested_flush_count_;
  lock.unlock();
  flush_requested_.notify_all();
}

bool Recorder::flush_and_wait(MonotonicTime deadline) {
  flush();
  std::unique_lock lock(mutex_);
  const uint64_t flush_number = requested_flush_count_;
  return flush_completed_.wait_until(lock, deadline, [&] { return completed_flush_count_ >= flush_number; }) &&
         is_healthy_;
}

bool Recorder::is_report_saved(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return name == saved_report_name_;
}

std::string Recorder::get_run_directory_path() const {
  const std::lock_guard lock(mutex_);
  return output_directory_ + "/" + run_name_;
}

void Recorder::stop() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  flush_requested_.notify_all();
}

void Recorder::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    flush_requested_.wait_until(lock, MonotonicTime::max(),
                                [&] { return requested_flush_count_ > completed_flush_count_ || is_stopping_; });
    if (requested_flush_count_ == completed_flush_count_) return;
    const uint64_t flush_number = requested_flush_count_;
    Batch batch = std::exchange(pending_batch_, {});
    const bool was_healthy = is_healthy_;
    lock.unlock();
    const Result<> result = write_batch(batch);
    if (result.has_value() != was_healthy) on_health_change_(result);
    lock.lock();
    auto& unsaved_files = pending_batch_.files;
    unsaved_files.merge(batch.files);  // Keeps the newer version of a file
    while (unsaved_files.size() > kMaxUnsavedFileCount) unsaved_files.erase(unsaved_files.begin());
    is_healthy_ = result.has_value();
    completed_flush_count_ = flush_number;
    flush_completed_.notify_all();
  }
}

// Leaves the files that should be retried in `batch`.
Result<> Recorder::write_batch(Batch& batch) {
  Result<> result = write_files(batch.files);
  size_t written_count = 0;
  try {
    ensure_run_directory();
    write_records(batch, written_count);
    if (history_writer_->is_interval_due()) write_history();
    return result;
  } catch (const std::exception& error) {
    dropped_count_ += static_cast<int64_t>(batch.record_end_offsets.size() - written_count);
    return std::unexpected(error.what());
  }
}

Result<> Recorder::write_files(std::map<std::string, std::string>& files) {
  Result<> result;
  for (auto file = files.begin(); file != files.end();) {
    const auto& [name, bytes] = *file;
    bool should_retry = false;
    try {
      ensure_run_directory();
      is_report_name(name) ? write_report_file(name, bytes) : run_directory_->replace_file(name, bytes);
    } catch (const std::exception& error) {
      result = std::unexpected(error.what());
      const auto* system_error = dynamic_cast<const std::system_error*>(&error);
      should_retry = system_error == nullptr || system_error->code().value() != EFBIG;
    }
    file = should_retry ? std::next(file) : files.erase(file);
  }
  return result;
}

void Recorder::write_report_file(const std::string& name, std::string_view bytes) {
  try {
    enforce_disk_budget(run_directory_->get_output_directory(), max_disk_bytes_, bytes.size());
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The scan fails at the descriptor limit, which does not prevent the write. The next segment repeats the scan.
  }
  for (int attempt = 1;; ++attempt) {
    try {
      run_directory_->replace_file(name, bytes);
      const std::lock_guard lock(mutex_);
      if (!pending_batch_.files.contains(name)) saved_report_name_ = name;
      return;
    } catch (const std::system_error& error) {
      const bool is_disk_full = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
      if (!is_disk_full || attempt == kMaxReportWriteAttempts || !free_disk_space(bytes.size())) throw;
    }
  }
}

// Deletes events, which matter less than a report. Returns false if deleting them would not help.
bool Recorder::free_disk_space(uint64_t min_bytes) {
  if (remove_oldest_segments(run_directory_->get_output_directory(), min_bytes)) return true;
  if (segment_bytes_ < min_bytes || ftruncate(segment_.get(), 0) != 0) return false;
  segment_bytes_ = 0;
  return true;
}

// Keeps `written_count` current, so that it is valid after an exception.
void Recorder::write_records(const Batch& batch, size_t& written_count) {
  const auto& offsets = batch.record_end_offsets;
  while (written_count < offsets.size()) {
    const size_t start = written_count == 0 ? 0 : offsets[written_count - 1];
    const bool is_full = segment_bytes_ > 0 && segment_bytes_ + offsets[written_count] - start > max_segment_bytes_;
    if (is_full || is_unlinked(segment_)) start_segment();
    // Writes all records that fit, and at least one.
    const uint64_t free_bytes =
        max_segment_bytes_ - std::min(max_segment_bytes_, std::max(segment_bytes_, kReservedHeaderBytes));
    const auto last = std::upper_bound(offsets.begin() + written_count + 1, offsets.end(), start + free_bytes) - 1;
    append_to_segment(std::string_view(batch.records).substr(start, *last - start));
    written_count = last - offsets.begin() + 1;
  }
}

void Recorder::ensure_run_directory() {
  if (run_directory_ && !is_unlinked(run_directory_->get_descriptor())) return;
  // Symbolic links in a user-specified path are resolved once. A link that is created later is not followed.
  if (!std::exchange(is_output_directory_resolved_, true) && !is_default_output_directory_) {
    std::error_code ignored;  // RunDirectory reports a more specific error
    auto resolved = std::filesystem::weakly_canonical(output_directory_, ignored);
    if (!resolved.has_filename()) resolved = resolved.parent_path();
    const std::lock_guard lock(mutex_);
    if (!resolved.empty()) output_directory_ = resolved;
  }
  run_directory_.emplace(output_directory_, run_name_, is_default_output_directory_);
  start_segment();
}

// The history's growth is subtracted from the space that the disk budget has reserved for the current segment.
void Recorder::write_history() {
  const uint64_t added_bytes = history_writer_->write_interval(*run_directory_, copy_file_header(), max_history_bytes_);
  max_segment_bytes_ -= std::min(max_segment_bytes_, added_bytes);
}

void Recorder::start_segment() {
  segment_ = {};
  if (segment_bytes_ > 0) write_history();  // Any JVM may delete a closed segment
  // Opened before the disk budget is enforced, so that the previous segment counts as closed.
  segment_ = open_file(run_directory_->get_descriptor(), format_segment_name(++segment_number_),
                       O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
  segment_bytes_ = 0;
  max_segment_bytes_ = enforce_disk_budget(run_directory_->get_output_directory(), max_disk_bytes_);
  max_history_bytes_ = 2 * max_segment_bytes_;
}

void Recorder::append_to_segment(std::string_view records) {
  const std::string header = segment_bytes_ == 0 ? copy_file_header() : "";
  try {
    write_all(segment_.get(), header);
    write_all(segment_.get(), records);
  } catch (const std::system_error& error) {
    // A partial record would make all later records unreadable.
    if (ftruncate(segment_.get(), static_cast<off_t>(segment_bytes_)) != 0) segment_ = {};
    throw std::system_error(error.code(), "cannot write to " + output_directory_);
  }
  segment_bytes_ += header.size() + records.size();
}

}  // namespace jvmwatch
