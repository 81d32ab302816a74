#pragma once

#include "agent/metrics/memory_pool_poller.h"
#include "agent/metrics/native_memory_tracking.h"

namespace jvmwatch {

// Reads the Native Memory Tracking summary. Register it only if tracking is enabled. The JVM holds a lock while it
// measures every thread's stack, so the interval grows with the thread count.
class NativeMemoryPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{.source = "native_memory",
                                          .feature = Feature::kMemoryPools,
                                          .schedule = {.interval = 5s, .cpu_budget = 0.001},
                                          .needs_java_heap = true};

  bool poll(PollContext& context, MonotonicTime /*now*/) override {
    // A successful read of the pools shows that the runtime has the java.management module.
    if (!context.values.update_times.contains(MemoryPoolPoller::kSettings.source)) return false;
    *context.values.measures.mutable_sample()->mutable_native_memory() =
        parse_native_memory(context.jvm.management.run_command(context.jni, kNativeMemoryCommand));
    return true;
  }
};

}  // namespace jvmwatch
