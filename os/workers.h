#pragma once

#include <sched.h>

#include <atomic>
#include <functional>
#include <mutex>

#include "base/time.h"
#include "os/buffer.h"

// Parallelism that also works in a forked JVM, where libc's threads and locks cannot be used.
namespace jvmwatch {

struct Workers {
  unsigned count = 1;
  // Calls `body` concurrently with each worker index below `count`, and returns when all calls have returned.
  // A worker other than 0 is left out if its thread cannot be created.
  void (*executor)(unsigned count, const std::function<void(unsigned)>& body) = run_on_threads;

  void run_parallel(const std::function<void(unsigned)>& body) const { executor(count, body); }

  // Calls `body` with a worker index and the bounds of each range of `batch_size` indexes below `index_count`.
  template <typename Body>
  void for_each_batch(size_t index_count, size_t batch_size, const Body& body) const {
    if (index_count == 0) return;
    if (index_count <= batch_size) return body(0, 0, index_count);
    std::atomic<size_t> next = 0;
    run_parallel([&](unsigned worker) {
      for (size_t first = 0; (first = next.fetch_add(batch_size)) < index_count;) {
        body(worker, first, std::min(first + batch_size, index_count));
      }
    });
  }

  static void run_on_threads(unsigned count, const std::function<void(unsigned)>& body);
};

// The number of cores available to this process. The default maximum leaves the others to a running application.
unsigned choose_worker_count(int max_count = 4);

// One worker's state, padded so that it shares no cache line with the next worker's.
template <typename State>
struct CacheLinePadded : State {
  using State::State;
  char padding[128];
};

class SpinLock {
 public:
  void lock() {
    for (int spin_count = 0; is_locked_.exchange(true, std::memory_order_acquire); ++spin_count) {
      if (spin_count > 100) sched_yield();
    }
  }
  void unlock() { is_locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_locked_ = false;
};

// A work-sharing pool for tasks that spawn tasks. A worker keeps its tasks local until another worker is idle.
template <typename Task>
class WorkPool {
 public:
  explicit WorkPool(Buffer<Task> tasks) : shared_tasks_(std::move(tasks)) {}

  // Each worker calls this once. `run_task` takes (const Task&, Buffer<Task>& new_tasks).
  template <typename RunTask>
  void run_worker(const RunTask& run_task) {
    Buffer<Task> local_tasks;
    while (take_tasks(local_tasks)) {
      const BusyGuard guard{*this};
      while (!local_tasks.empty()) {
        run_task(local_tasks.pop(), local_tasks);
        if (local_tasks.size() > 1 && has_idle_worker_.load(std::memory_order_relaxed)) share_tasks(local_tasks);
      }
    }
  }

 private:
  static constexpr size_t kMaxTransferCount = 4096;

  // Also decrements when a task throws; otherwise the other workers would never terminate.
  struct BusyGuard {
    WorkPool& pool;
    ~BusyGuard() {
      const std::lock_guard lock(pool.lock_);
      --pool.busy_count_;
    }
  };

  static void move_half(Buffer<Task>& from, Buffer<Task>& to) {
    const size_t count = std::min((from.size() + 1) / 2, kMaxTransferCount);
    to.append({from.end() - count, count});
    from.resize(from.size() - count);
  }

  void share_tasks(Buffer<Task>& local_tasks) {
    const std::lock_guard lock(lock_);
    // Keeps the newest task: in a linked list it is the one that spawns the rest.
    const Task newest = local_tasks.pop();
    move_half(local_tasks, shared_tasks_);
    local_tasks.push(newest);
    has_idle_worker_ = false;
  }

  bool take_tasks(Buffer<Task>& local_tasks) {
    while (true) {
      {
        const std::lock_guard lock(lock_);
        if (!shared_tasks_.empty()) {
          move_half(shared_tasks_, local_tasks);
          ++busy_count_;
          return true;
        }
        if (busy_count_ == 0) return false;
        has_idle_worker_ = true;
      }
      constexpr timespec kPollInterval = to_timespec(100us);
      nanosleep(&kPollInterval, nullptr);
    }
  }

  SpinLock lock_;
  Buffer<Task> shared_tasks_;
  unsigned busy_count_ = 0;
  std::atomic<bool> has_idle_worker_ = false;
};

}  // namespace jvmwatch
