#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "agent/runtime/feature.h"
#include "base/time.h"
#include "os/wakeup.h"

namespace jvmwatch {

// The minimum time between two updates by a task. By default the task runs in every round.
struct TaskSchedule {
  Duration interval{};
  // If set, the interval grows up to `max_interval` to keep the task within this fraction of one core.
  std::optional<double> cpu_budget;
  Duration max_interval = Duration::max();

  Duration compute_interval(Duration cpu_time) const;
};

// Runs periodic tasks on one thread, in rounds and in registration order.
//
// A task that throws disables its feature, and is retried in the next round: a JVM that is low on memory fails calls
// temporarily. After kMaxConsecutiveFailures it is abandoned, unless its feature has ever been updated.
class Scheduler {
 public:
  static constexpr int kMaxConsecutiveFailures = 10;

  struct Task {
    Feature feature;
    TaskSchedule schedule;
    // Returns true if it updated its values, which starts the next interval.
    std::function<bool(MonotonicTime now)> update;
  };

  void add_task(Task task) { entries_.push_back({std::move(task)}); }
  void run_due_tasks(MonotonicTime now);

  // Calls `run_round` after `initial_delay`, then once per `period`, until a stop is requested.
  void run_rounds(const std::stop_token& stop_token, Duration initial_delay, Duration period,
                  const std::function<void(MonotonicTime now)>& run_round);

  // Starts the next round early. Lock-free, and the only method that other threads may call.
  void request_round() { wakeup_.signal(); }

 private:
  struct Entry {
    Task task;
    std::optional<MonotonicTime> due_time;  // Empty until the first update
    int consecutive_failure_count = 0;
  };

  bool is_abandoned(const Entry& entry) const;

  std::vector<Entry> entries_;
  Wakeup wakeup_;
};

}  // namespace jvmwatch
