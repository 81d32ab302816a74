#pragma once

#include "agent/hotspot/heap_pools.h"
#include "agent/metrics/metric_source.h"

namespace jvmwatch {

// Values that are read directly from the JVM's memory, and so are current even during a safepoint.
class LiveGauges : public MetricSource {
 public:
  LiveGauges(const PerfCounters& counters, const HeapPools& pools);

  // Replaces the polled values in `measures` where a direct read is available.
  void collect(v1::Measures& measures, MonotonicTime now) override;

 private:
  void refresh_heap(v1::Sample& sample) const;

  const HeapPools& pools_;
  const Gauge threads_, daemon_threads_, peak_threads_, started_threads_;
  const Gauge loaded_, shared_loaded_, unloaded_, shared_unloaded_;
};

}  // namespace jvmwatch
