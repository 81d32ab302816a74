#pragma once

#include "agent/metrics/class_loader_metrics.h"
#include "agent/metrics/poll_task.h"

namespace jvmwatch {

// Resynchronizes the class table from the JVM after dropped events or an overflow. Register it after CountsPoller.
class ClassTablePoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{.feature = Feature::kClassEvents};

  explicit ClassTablePoller(ClassLoaderMetrics& metrics) : metrics_(metrics) {}

  // Always returns false: events keep the counts current, so they have no data age.
  bool poll(PollContext& context, MonotonicTime now) override {
    const v1::Classes& classes = context.values.measures.sample().classes();
    if (now < next_time_ || !metrics_.should_resynchronize(classes.loaded() - classes.unloaded())) return false;
    next_time_ = now + kSchedule.interval;
    const ThreadCpuTime cpu_start_time = ThreadCpuClock::now();
    metrics_.resynchronize_table(
        [&](const ClassVisitor& visit) { visit_loaded_classes(context.jvm, context.jni, visit); });
    next_time_ = now + kSchedule.compute_interval(ThreadCpuClock::now() - cpu_start_time);
    return false;
  }

 private:
  static constexpr TaskSchedule kSchedule{.interval = 10s, .cpu_budget = 0.005};

  ClassLoaderMetrics& metrics_;
  MonotonicTime next_time_;
};

}  // namespace jvmwatch
