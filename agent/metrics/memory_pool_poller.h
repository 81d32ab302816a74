#pragma once

#include <optional>

#include "agent/metrics/memory_beans.h"
#include "agent/metrics/poll_task.h"
#include "os/descriptor_table.h"

namespace jvmwatch {

// Reads the collector totals in every round, and the memory pools, which needs Java heap, if they may have changed.
class MemoryPoolPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{.source = "memory_pools", .feature = Feature::kMemoryPools};

  bool poll(PollContext& context, MonotonicTime now) override {
    // The management classes load a library. If that failed, they would stay unusable for the application too.
    if (!beans_ && context.can_allocate() && has_free_descriptor())
      beans_.emplace(context.jvm, context.jni, context.event_queue);
    if (!beans_) return false;
    v1::Measures& measures = context.values.measures;
    if (beans_->read_collectors(measures, context.gc_monitor.get_full_gc_count())) context.have_pools_changed = true;
    if (!context.can_allocate() || (!context.have_pools_changed && now < refresh_deadline_)) return false;
    beans_->read_pools(*measures.mutable_sample());
    context.have_pools_changed = false;
    refresh_deadline_ = now + kIdleRefreshInterval;
    return true;
  }

 private:
  static constexpr Duration kIdleRefreshInterval = 10s;

  std::optional<MemoryBeans> beans_;
  MonotonicTime refresh_deadline_;
};

}  // namespace jvmwatch
