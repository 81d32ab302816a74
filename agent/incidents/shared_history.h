#pragma once

#include <mutex>

#include "analysis/memory/history.h"

namespace jvmwatch {

// The run's History, which the event dispatcher writes and the monitor and report threads read. Its mutex is a leaf
// lock.
class SharedHistory {
 public:
  void add_event(const v1::Event& event) {
    const std::lock_guard lock(mutex_);
    history_.add_event(event);
  }

  void add_native_usage(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    history_.add_native_usage(bytes);
  }

  History copy_history() const {
    const std::lock_guard lock(mutex_);
    return history_;
  }

  v1::Sample copy_last_sample() const {
    const std::lock_guard lock(mutex_);
    return history_.get_last_sample();
  }

 private:
  mutable std::mutex mutex_;
  History history_;
};

}  // namespace jvmwatch
