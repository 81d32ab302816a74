#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <vector>

#include "base/time.h"

namespace jvmwatch {

// Measures the CPU usage of a concurrent collector's threads, which pause times do not include.
class GcCpuMeter {
 public:
  struct Load {
    double gc_cores = 0;
    double process_cores = 0;
  };

  // Call it only while the heap is full: it searches procfs for the collector's threads, for up to 10 ms per call.
  // Returns zeros until the calls span 5 s.
  Load measure_load();
  void reset() { readings_.clear(); }

 private:
  struct Reading {
    MonotonicTime time;
    Duration gc_cpu_time;
    ProcessCpuTime process_cpu_time;
  };

  void search_gc_threads();
  void update_gc_cpu_time();

  std::deque<Reading> readings_;
  std::vector<pid_t> unchecked_thread_ids_;  // In descending order
  MonotonicTime next_search_time_;
  std::map<pid_t, Duration> cpu_times_by_gc_thread_;
  Duration gc_cpu_time_{};  // Counts each thread from its discovery
};

}  // namespace jvmwatch
