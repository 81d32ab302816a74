#pragma once

#include "agent/events/gc_monitor.h"
#include "agent/metrics/gc_totals.h"
#include "agent/metrics/metric_source.h"

namespace jvmwatch {

// Feeds GC events and pool usage to GcTotals. `measures` must contain the pools and the pause in progress.
class GcMetrics : public MetricSource {
 public:
  GcMetrics(const HeapPools& heap_pools, const GcMonitor& gc_monitor, int max_series_count)
      : heap_pools_(heap_pools), gc_monitor_(gc_monitor), totals_(MonotonicClock::now(), max_series_count) {
    for (const v1::GcPause& pause : gc_monitor.list_common_pauses()) totals_.declare_series(pause);
  }

  void on_event(const v1::Event& event) override {
    totals_.add_event(event);
    if (event.has_sample()) totals_.advance_window(MonotonicClock::now(), gc_monitor_.get_current_pause_duration());
  }

  void collect(v1::Measures& measures, MonotonicTime now) override {
    for (const v1::MemoryPool& pool : measures.sample().pools()) {
      const bool is_in_pause_events = std::ranges::contains(heap_pools_.get_pools(), pool.name(), &HeapPool::name);
      if (!is_in_pause_events) totals_.record_pool_usage(pool.name(), pool.usage().used());
    }
    totals_.collect(measures, now);
  }

 private:
  const HeapPools& heap_pools_;
  const GcMonitor& gc_monitor_;
  GcTotals totals_;
};

}  // namespace jvmwatch
