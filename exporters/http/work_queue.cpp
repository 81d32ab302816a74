#include "exporters/http/work_queue.h"

#include <algorithm>
#include <thread>

namespace jvmwatch {

void WorkQueue::submit(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.remove_if([](const Job& queued) { return queued.owner.expired(); });
  jobs_.push_back(std::move(job));
  job_added_.notify_all();
}

WorkQueue::Job WorkQueue::wait_for_job() {
  std::unique_lock lock(mutex_);
  while (!job_added_.wait_until(lock, MonotonicClock::now() + 24h, [this] { return !jobs_.empty(); })) {
  }
  // The sort is stable, so this only moves the last client's jobs to the end.
  jobs_.sort([this](const Job& left, const Job& right) {
    return left.client_address != last_client_address_ && right.client_address == last_client_address_;
  });
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

void WorkQueue::run_next_job() {
  if (const Job job = wait_for_job(); !job.owner.expired()) {
    last_client_address_ = job.client_address;
    budget_refill_time_ = std::max<MonotonicTime>(budget_refill_time_, MonotonicClock::now());
    const ThreadCpuTime start_time = ThreadCpuClock::now();
    job.run();
    budget_refill_time_ += (ThreadCpuClock::now() - start_time) * kCpuShareDivisor;
  }
  std::this_thread::sleep_until(budget_refill_time_ - burst_cpu_time_ * kCpuShareDivisor);
}

}  // namespace jvmwatch
