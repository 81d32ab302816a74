#pragma once

#include <algorithm>

#include "agent/events/gc_monitor.h"
#include "agent/metrics/metric_source.h"
#include "analysis/gc/heap_growth.h"
#include "analysis/gc/pools.h"

namespace jvmwatch {

// Estimates the allocated bytes where the JVM or the pauses do not provide them. Register it after GcMetrics.
class AllocationMetrics : public MetricSource {
 public:
  AllocationMetrics(const HeapPools& heap_pools, const GcMonitor& gc_monitor)
      : heap_pools_(heap_pools), gc_monitor_(gc_monitor) {}

  void on_event(const v1::Event& event) override {
    if (event.has_gc_pause()) heap_growth_.add_pause(event.gc_pause());
  }

  void collect(v1::Measures& measures, MonotonicTime /*now*/) override {
    if (const int64_t used_bytes = heap_pools_.read_used_bytes(); gc_monitor_.is_idle())
      heap_growth_.record_usage(used_bytes);
    v1::Sample& sample = *measures.mutable_sample();
    if (is_concurrent(measures.run().collector())) {
      assign_allocation_to_pool(sample);
    } else if (!sample.has_allocated_bytes() && !measures.data_age_nanos().empty()) {
      // Only after the first poll, or the counter would jump from the estimate to the JVM's own count.
      sample.set_allocated_bytes(heap_growth_.get_allocated_bytes());
    }
  }

 private:
  // A concurrent collector frees memory between pauses, so pool growth underestimates allocation.
  static void assign_allocation_to_pool(v1::Sample& sample) {
    auto& pools = *sample.mutable_pools();
    auto pool = std::ranges::find(pools, v1::POOL_ROLE_EDEN, &v1::MemoryPool::role);
    if (pool == pools.end()) pool = std::ranges::find(pools, v1::POOL_ROLE_OLD, &v1::MemoryPool::role);
    if (pool != pools.end() && sample.has_allocated_bytes()) pool->set_allocated_bytes(sample.allocated_bytes());
  }

  const HeapPools& heap_pools_;
  const GcMonitor& gc_monitor_;
  HeapGrowth heap_growth_;
};

}  // namespace jvmwatch
