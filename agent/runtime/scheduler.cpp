#include "agent/runtime/scheduler.h"

#include <algorithm>

#include "agent/runtime/feature_registry.h"

namespace jvmwatch {

Duration TaskSchedule::compute_interval(Duration cpu_time) const {
  return cpu_budget ? std::clamp(to_duration(cpu_time / *cpu_budget), interval, max_interval) : interval;
}

bool Scheduler::is_abandoned(const Entry& entry) const {
  const auto has_updated_feature = [&](const Entry& other) {
    return other.task.feature == entry.task.feature && other.due_time.has_value();
  };
  return entry.consecutive_failure_count >= kMaxConsecutiveFailures &&
         std::ranges::none_of(entries_, has_updated_feature);
}

void Scheduler::run_due_tasks(MonotonicTime now) {
  for (Entry& entry : entries_) {
    if (now < entry.due_time.value_or(now) || is_abandoned(entry)) continue;
    const Task& task = entry.task;
    // Reading the thread's CPU clock is a system call, so only a task with a budget pays for it.
    const auto read_cpu_clock = [&] { return task.schedule.cpu_budget ? ThreadCpuClock::now() : ThreadCpuTime(); };
    const ThreadCpuTime cpu_start_time = read_cpu_clock();
    const bool has_succeeded = run_feature(task.feature, [&] {
      if (task.update(now)) entry.due_time = now + task.schedule.compute_interval(read_cpu_clock() - cpu_start_time);
    });
    if (has_succeeded && entry.consecutive_failure_count > 0) get_feature_registry().mark_recovered(task.feature);
    entry.consecutive_failure_count = has_succeeded ? 0 : entry.consecutive_failure_count + 1;
  }
}

void Scheduler::run_rounds(const std::stop_token& stop_token, Duration initial_delay, Duration period,
                           const std::function<void(MonotonicTime now)>& run_round) {
  const std::stop_callback wake_on_stop(stop_token, [this] { request_round(); });
  wakeup_.wait_until(MonotonicClock::now() + initial_delay);
  while (!stop_token.stop_requested()) {
    const MonotonicTime now = MonotonicClock::now();
    run_round(now);
    wakeup_.wait_until(now + period);
  }
}

}  // namespace jvmwatch
