#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "base/time.h"

namespace jvmwatch {

// Wakes one waiting thread. Unlike a condition variable it takes no lock, so it is safe inside a GC pause, and it makes
// a system call only if the thread is asleep.
class Wakeup {
 public:
  void signal() {
    if (state_.load() != kSignaled && state_.exchange(kSignaled) == kAsleep) {
      syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }
  }

  // Returns true if signaled since the last wait, or false at `deadline`.
  bool wait_until(MonotonicTime deadline) {
    int expected = kIdle;
    const Duration remaining = deadline - MonotonicClock::now();
    if (remaining > 0s && state_.compare_exchange_strong(expected, kAsleep)) {
      const timespec timeout = to_timespec(remaining);
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kAsleep, &timeout);
    }
    return state_.exchange(kIdle) == kSignaled;
  }

 private:
  enum : int { kIdle, kAsleep, kSignaled };
  std::atomic<int> state_ = kIdle;
};

}  // namespace jvmwatch
