#pragma once

#include <atomic>

#include "agent/hotspot/heap_pools.h"
#include "agent/metrics/metric_source.h"

namespace jvmwatch {

// Safepoint totals, and the duration of a safepoint in progress, which may begin long before its GC does.
//
// HotSpot increments the count when it requests a safepoint, and adds the time when threads resume. So one is in
// progress if the count changed and the time did not, or if both changed and the `poll` thread is blocked in the JVM.
class SafepointMetrics : public MetricSource {
 public:
  SafepointMetrics(const PerfCounters& counters, int jdk_version, MonotonicTime vm_init_time);

  // The `poll` thread calls these around each round.
  void on_jvm_enter();
  void on_jvm_leave();

  // `measures` must contain `gc_pause_in_progress_nanos`.
  void collect(v1::Measures& measures, MonotonicTime now) override;

 private:
  const Gauge count_, stopped_nanos_, sync_nanos_, running_nanos_;
  const bool is_sync_time_included_;
  const MonotonicTime vm_init_time_;
  std::atomic<MonotonicTime> jvm_enter_time_;  // The epoch between rounds
  std::atomic<int64_t> count_at_jvm_leave_ = 0;
  int64_t last_count_ = 0;
  Duration last_stopped_time_{};
  MonotonicTime last_start_time_;
  bool is_in_progress_ = false;
};

}  // namespace jvmwatch
