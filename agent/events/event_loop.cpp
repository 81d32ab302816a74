#include "agent/events/event_loop.h"

#include <thread>

#include "agent/runtime/feature_registry.h"

namespace jvmwatch {
namespace {

constexpr Duration kSampleInterval = 1s;
// Under a steady event rate the thread sleeps here and not on the futex, so producers make no wake-up system call.
constexpr Duration kBatchInterval = 100ms;

}  // namespace

void run_event_loop(EventDispatcher& dispatcher, const std::function<void()>& dispatch_sample,
                    const std::function<void()>& on_batch_end) {
  MonotonicTime next_sample_time = MonotonicClock::now() + kSampleInterval;
  while (true) {
    const bool was_signaled = dispatcher.get_wakeup().wait_until(next_sample_time);
    run_feature(Feature::kEvents, [&] {
      if (const MonotonicTime now = MonotonicClock::now(); now >= next_sample_time) {
        next_sample_time = now + kSampleInterval;
        dispatch_sample();
      } else {
        dispatcher.drain_queues();
      }
      on_batch_end();
    });
    if (was_signaled) std::this_thread::sleep_for(kBatchInterval);
  }
}

}  // namespace jvmwatch
