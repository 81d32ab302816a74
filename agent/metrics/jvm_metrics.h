#pragma once

#include "agent/metrics/jvm_poller.h"
#include "agent/metrics/metric_registry.h"

namespace jvmwatch {

// The inputs of the JVM's metric sources. The referenced objects must outlive the registry.
struct MetricInputs {
  const Jvm& jvm;
  const v1::Run& run;
  const PerfCounters& counters;
  const HeapPools& heap_pools;
  const GcMonitor& gc_monitor;
  EventDispatcher& dispatcher;
  MonotonicTime vm_init_time;
};

// Registers every MetricSource and PollTask for the JVM and the process. Returns the poller, which is not started.
JvmPoller& register_jvm_metrics(MetricRegistry& registry, const MetricInputs& inputs);

}  // namespace jvmwatch
