#pragma once

#include <memory>
#include <mutex>

#include "agent/metrics/metric_source.h"
#include "agent/metrics/poll_task.h"
#include "agent/metrics/safepoint_metrics.h"
#include "os/condition_variable.h"

namespace jvmwatch {

// Runs the PollTasks on the `poll` thread, the only one that enters the JVM for metrics, about once a second and soon
// after each GC. A pause blocks that thread but no scrape, which gets the last published values and their ages.
class JvmPoller : public MetricSource {
 public:
  JvmPoller(const Jvm& jvm, const HeapPools& heap_pools, const GcMonitor& gc_monitor, EventQueue& event_queue,
            SafepointMetrics& safepoints);

  // Call before start(). Tasks run in registration order.
  template <std::derived_from<PollTask> Task>
  void add_task(auto&... arguments) {
    schedule_task(Task::kSettings, std::make_shared<Task>(arguments...));
  }

  void start();
  void request_round() { scheduler_.request_round(); }

  // Waits for the first round, at most once, so that the first scrape of a new JVM is complete.
  void wait_until_ready() override;
  void collect(v1::Measures& measures, MonotonicTime now) override;

 private:
  void schedule_task(const PollSettings& settings, std::shared_ptr<PollTask> task);
  bool run_task(const PollSettings& settings, PollTask& task, MonotonicTime now);
  void run_round(MonotonicTime now);

  SafepointMetrics& safepoints_;
  Scheduler scheduler_;
  PollContext context_;

  std::mutex mutex_;  // Leaf lock
  ConditionVariable ready_condition_;
  PolledValues published_values_;
  bool is_ready_ = false;
};

}  // namespace jvmwatch
