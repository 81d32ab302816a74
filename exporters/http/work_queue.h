#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "os/condition_variable.h"

namespace jvmwatch {

// CPU-heavy jobs that unauthenticated clients can cause. Client addresses are served round-robin, and after a burst the
// jobs get a fixed fraction of one CPU, because they compete with the application. Thread-safe.
class WorkQueue {
 public:
  static constexpr int kCpuShareDivisor = 4;

  struct Job {
    std::string client_address;
    std::weak_ptr<void> owner;  // Its expiry cancels the job, so the number of owners bounds the queue
    std::function<void()> run;
  };

  explicit WorkQueue(Duration burst_cpu_time) : burst_cpu_time_(burst_cpu_time) {}

  void submit(Job job);

  // Waits for a job, runs it, and then sleeps if the CPU budget is exhausted.
  void run_next_job();

 private:
  Job wait_for_job();

  const Duration burst_cpu_time_;
  std::mutex mutex_;
  ConditionVariable job_added_;
  std::list<Job> jobs_;

  // Accessed only by the thread that runs the jobs.
  std::string last_client_address_;
  MonotonicTime budget_refill_time_;  // When the whole burst is available again
};

}  // namespace jvmwatch
