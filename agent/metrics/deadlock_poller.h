#pragma once

#include "agent/metrics/thread_state_poller.h"

namespace jvmwatch {

// Counts deadlocked threads. Register it after ThreadStatePoller: it runs only in a round that counted the threads.
class DeadlockPoller : public PollTask {
 public:
  // If the JVM finds a deadlock, it allocates an array of its threads.
  static constexpr PollSettings kSettings{
      .source = "deadlocks", .feature = Feature::kThreadStates, .needs_java_heap = true};

  bool poll(PollContext& context, MonotonicTime now) override {
    const auto count_time = context.values.update_times.find(ThreadStatePoller::kSettings.source);
    if (count_time == context.values.update_times.end() || count_time->second != now) return false;
    const Management& management = context.jvm.management;
    v1::Threads& threads = *context.values.measures.mutable_sample()->mutable_threads();
    if (context.blocked_count * context.thread_count > kMaxOwnerSearchSteps) {
      threads.clear_deadlocked();
      threads.clear_deadlocked_on_monitors();
      return false;
    }
    int deadlocked_count = 0;
    // A deadlock needs two threads that wait for a lock, so with fewer no safepoint is needed.
    if (context.lock_waiter_count >= 2) {
      if (now < next_safepoint_time_) return false;
      next_safepoint_time_ = now + kMinSafepointInterval;
      deadlocked_count = management.count_deadlocked_threads(context.jni, false);
    }
    threads.set_deadlocked(deadlocked_count);
    threads.set_deadlocked_on_monitors(deadlocked_count == 0 ? 0
                                                             : management.count_deadlocked_threads(context.jni, true));
    return true;
  }

 private:
  static constexpr Duration kMinSafepointInterval = 1min;
  // Inside the safepoint, HotSpot searches the thread list for the owner of each blocked thread's monitor.
  static constexpr int64_t kMaxOwnerSearchSteps = 1'000'000;

  MonotonicTime next_safepoint_time_;
};

}  // namespace jvmwatch
