#include "agent/metrics/gc_cpu.h"

#include <algorithm>
#include <format>
#include <utility>

#include "os/task_status.h"

namespace jvmwatch {
namespace {

constexpr Duration kWindow = 5s;
constexpr Duration kSearchBudget = 10ms;
constexpr Duration kSearchInterval = 10s;

std::optional<TaskStatus> read_thread_status(pid_t id) {
  return read_task_status(std::format("/proc/self/task/{}", id));
}

}  // namespace

// Continues where the previous call stopped. The collector's threads start early, so low IDs are checked first.
void GcCpuMeter::search_gc_threads() {
  if (unchecked_thread_ids_.empty() && MonotonicClock::now() >= next_search_time_) {
    next_search_time_ = MonotonicClock::now() + kSearchInterval;
    unchecked_thread_ids_ = list_task_ids("/proc/self/task");
    std::ranges::reverse(unchecked_thread_ids_);
  }
  const ThreadCpuTime deadline = ThreadCpuClock::now() + kSearchBudget;
  for (; !unchecked_thread_ids_.empty() && ThreadCpuClock::now() < deadline; unchecked_thread_ids_.pop_back()) {
    const pid_t id = unchecked_thread_ids_.back();
    const TaskStatus task = read_thread_status(id).value_or(TaskStatus());
    for (const char* prefix : {"ZWorker", "XWorker", "ZDriver", "Shenandoah"}) {
      if (task.name.starts_with(prefix)) cpu_times_by_gc_thread_.try_emplace(id, task.cpu_time);
    }
  }
}

void GcCpuMeter::update_gc_cpu_time() {
  for (auto& [id, cpu_time] : cpu_times_by_gc_thread_) {
    const auto task = read_thread_status(id);
    if (task) gc_cpu_time_ += task->cpu_time - std::exchange(cpu_time, task->cpu_time);
  }
}

GcCpuMeter::Load GcCpuMeter::measure_load() {
  search_gc_threads();
  update_gc_cpu_time();
  readings_.push_back({MonotonicClock::now(), gc_cpu_time_, ProcessCpuClock::now()});
  const Reading last = readings_.back();
  while (readings_.size() > 1 && last.time - readings_[1].time >= kWindow) readings_.pop_front();
  const Reading& first = readings_.front();
  const Seconds elapsed = last.time - first.time;
  if (elapsed < kWindow) return {};
  return {(last.gc_cpu_time - first.gc_cpu_time) / elapsed, (last.process_cpu_time - first.process_cpu_time) / elapsed};
}

}  // namespace jvmwatch
