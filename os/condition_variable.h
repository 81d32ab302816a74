#pragma once

#include <pthread.h>

#include <mutex>

#include "base/time.h"

namespace jvmwatch {

// On glibc before 2.30, std::condition_variable waits on the Unix clock, so a backward clock step extends a timeout.
class ConditionVariable {
 public:
  ConditionVariable() {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition_, &attributes);
  }
  ConditionVariable(const ConditionVariable&) = delete;
  ~ConditionVariable() { pthread_cond_destroy(&condition_); }

  void notify_all() { pthread_cond_broadcast(&condition_); }

  // Returns the last result of `is_ready`, which is called with `lock` held.
  bool wait_until(std::unique_lock<std::mutex>& lock, MonotonicTime deadline, const auto& is_ready) {
    const timespec limit = to_timespec(deadline.time_since_epoch());
    while (!is_ready()) {
      if (pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &limit) != 0) return is_ready();
    }
    return true;
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace jvmwatch
