#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "jvmwatch/v1/events.pb.h"
#include "os/condition_variable.h"
#include "storage/run_directory.h"

namespace jvmwatch {

class HistoryWriter;

// Writes a run's recording, history and reports. Only the thread in run() does I/O, so a full or unresponsive disk
// causes dropped events and blocks no other thread.
class Recorder {
 public:
  static constexpr size_t kMaxBufferedBytes = 8 << 20;

  // Called on the disk thread: with the error when writes start to fail, and with success when they recover.
  using HealthListener = std::function<void(const Result<>&)>;

  Recorder(const std::string& output_directory, uint64_t max_disk_bytes, std::string run_name,
           HealthListener on_health_change);
  ~Recorder();

  // The disk thread's loop: creates the run directory, then writes until stop().
  void run();
  void stop();

  // Must be called before the first event.
  void set_run(const v1::Run& run);
  void append_event(const v1::Event& event);

  // Queues the replacement of a file in the run directory. The disk budget counts reports and kStateFileName.
  // If the write fails, each later flush retries it.
  void save_file(const std::string& name, std::string bytes);

  // Wakes the disk thread to write the queued events and files.
  void flush();
  // Returns true if all queued data was written by `deadline`.
  bool flush_and_wait(MonotonicTime deadline);

  // True if the last report that was written is `name`, and no newer version is queued. Holds even if events failed.
  bool is_report_saved(const std::string& name) const;

  std::string get_run_directory_path() const;
  int64_t get_dropped_count() const { return dropped_count_; }

 private:
  struct Batch {
    std::string records;
    std::vector<uint32_t> record_end_offsets;
    std::map<std::string, std::string> files;
  };

  Result<> write_batch(Batch& batch);
  Result<> write_files(std::map<std::string, std::string>& files);
  void write_report_file(const std::string& name, std::string_view bytes);
  bool free_disk_space(uint64_t min_bytes);
  void write_records(const Batch& batch, size_t& written_count);
  void ensure_run_directory();
  void write_history();
  std::string copy_file_header() const;
  void start_segment();
  void append_to_segment(std::string_view records);

  const uint64_t max_disk_bytes_;
  const std::string run_name_;
  const HealthListener on_health_change_;
  const bool is_default_output_directory_;
  std::atomic<int64_t> dropped_count_ = 0;
  const std::unique_ptr<HistoryWriter> history_writer_;

  mutable std::mutex mutex_;
  ConditionVariable flush_requested_, flush_completed_;
  std::string output_directory_;
  std::string file_header_;
  Batch pending_batch_;
  std::string saved_report_name_;
  uint64_t requested_flush_count_ = 1;  // The first flush creates the run directory
  uint64_t completed_flush_count_ = 0;
  bool is_healthy_ = true;
  bool is_stopping_ = false;

  // Accessed only by the disk thread.
  std::optional<RunDirectory> run_directory_;
  bool is_output_directory_resolved_ = false;
  FileDescriptor segment_;
  uint64_t segment_number_ = 0;
  uint64_t segment_bytes_ = 0;
  uint64_t max_segment_bytes_ = 0;
  uint64_t max_history_bytes_;
};

}  // namespace jvmwatch
