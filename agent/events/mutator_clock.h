#pragma once

#include <algorithm>
#include <atomic>

#include "base/time.h"

namespace jvmwatch {

// JVM uptime minus GC pause time. A leak's growth rate on this clock stays constant while the JVM thrashes.
// Lock-free: the VM thread calls the on_* methods inside a pause, and any thread may read.
class MutatorClock {
 public:
  explicit MutatorClock(MonotonicTime jvm_start_time) : state_(pack_state(jvm_start_time.time_since_epoch(), false)) {}

  void on_pause_start() { state_ = pack_state(now().time_since_epoch(), true); }

  void on_pause_finish() {
    const int64_t state = state_;
    if (!is_paused(state)) return;
    last_pause_time_ = MutatorTime(get_offset(state));
    state_ = pack_state(MonotonicClock::now().time_since_epoch() - get_offset(state), false);
    ++pause_count_;
  }

  // Never decreases.
  MutatorTime now() const {
    int64_t state = 0;
    MutatorTime time;
    // Repeats if a pause started or ended between the two reads.
    do {
      state = state_;
      time = MutatorTime(is_paused(state) ? get_offset(state)
                                          : MonotonicClock::now().time_since_epoch() - get_offset(state));
    } while (state != state_);
    // Another reader may have seen a later time while on_pause_start() was between its read and its store.
    MutatorTime latest_time = latest_time_;
    while (time > latest_time && !latest_time_.compare_exchange_weak(latest_time, time)) {
    }
    return std::max(time, latest_time);
  }

  MutatorTime get_last_pause_time() const { return last_pause_time_; }
  int64_t get_pause_count() const { return pause_count_; }

 private:
  // One word holds the pause flag and an offset: the frozen mutator time during a pause, and otherwise the monotonic
  // time at which the mutator time was 0.
  static int64_t pack_state(Duration offset, bool is_in_pause) { return to_nanos(offset) * 2 + (is_in_pause ? 1 : 0); }
  static bool is_paused(int64_t state) { return (state & 1) != 0; }
  static Duration get_offset(int64_t state) { return from_nanos(state >> 1); }

  std::atomic<int64_t> state_;
  mutable std::atomic<MutatorTime> latest_time_ = MutatorTime::min();
  std::atomic<MutatorTime> last_pause_time_;
  std::atomic<int64_t> pause_count_ = 0;
};

}  // namespace jvmwatch
