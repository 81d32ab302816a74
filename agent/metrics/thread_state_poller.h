#pragma once

#include "agent/metrics/poll_task.h"

namespace jvmwatch {

// Counts threads by state and by pool, without a safepoint. The interval grows with the thread count.
class ThreadStatePoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{.source = "thread_states",
                                          .feature = Feature::kThreadStates,
                                          .schedule = {.interval = 500ms, .cpu_budget = 0.0005, .max_interval = 10s}};

  bool poll(PollContext& context, MonotonicTime now) override;
};

}  // namespace jvmwatch
