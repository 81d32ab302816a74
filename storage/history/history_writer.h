#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "analysis/history/interval_builder.h"
#include "base/time.h"
#include "storage/run_directory.h"

namespace jvmwatch {

// Maintains a run's history file. Events that the recording drops are still counted, and an interval that cannot be
// written is merged with the next, so the totals stay exact and the memory bounded.
class HistoryWriter {
 public:
  // Thread-safe, and takes only a leaf lock.
  void add_event(const v1::Event& event);

  // The other methods are for the disk thread.

  // Whether the current interval has lasted a minute, or ends a run that has a history file.
  bool is_interval_due() const;

  // Ends the current interval and appends it to the file, which starts with `header`. If the file would exceed
  // `max_bytes`, or the lower limit of a short run, older intervals are merged. Returns the file's growth in bytes.
  uint64_t write_interval(const RunDirectory& directory, std::string_view header, uint64_t max_bytes);

 private:
  uint64_t append_unsaved_interval(const RunDirectory& directory, std::string_view header, uint64_t max_bytes);

  mutable std::mutex mutex_;
  IntervalBuilder builder_;
  bool has_vm_exit_ = false;

  // Accessed only by the disk thread.
  v1::HistoryInterval unsaved_interval_;
  bool has_started_file_ = false;
};

}  // namespace jvmwatch
