#pragma once

#include <atomic>
#include <mutex>

#include "base/error.h"
#include "jvmwatch/v1/report.pb.h"
#include "os/condition_variable.h"

namespace jvmwatch {

struct ReportOutcome {
  Result<v1::Report> report;
  Duration cpu_time{};  // Of the thread that processed the incident
  MonotonicTime end_time;
};

// The future outcome of a submitted incident. Thread-safe.
class ReportTicket {
 public:
  // Call once.
  void complete(ReportOutcome outcome) {
    const std::lock_guard lock(mutex_);
    outcome_ = std::move(outcome);
    is_complete_ = is_heap_captured_ = true;
    changed_.notify_all();
  }

  // Also set if the report takes no snapshot.
  void mark_heap_captured() {
    const std::lock_guard lock(mutex_);
    is_heap_captured_ = true;
    changed_.notify_all();
  }

  void wait_until_heap_captured(MonotonicTime deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return is_heap_captured_; });
  }

  bool is_complete() const { return is_complete_; }

  // Returns false if the ticket is not complete by `deadline`.
  bool wait_until(MonotonicTime deadline) {
    std::unique_lock lock(mutex_);
    return changed_.wait_until(lock, deadline, [&] { return is_complete(); });
  }

  // Requires is_complete().
  const ReportOutcome& get_outcome() const { return outcome_; }

 private:
  std::mutex mutex_;
  ConditionVariable changed_;
  std::atomic<bool> is_complete_ = false;
  bool is_heap_captured_ = false;
  ReportOutcome outcome_;
};

}  // namespace jvmwatch
