#include "agent/metrics/jvm_metrics.h"

#include <format>

#include "agent/metrics/agent_health_metrics.h"
#include "agent/metrics/allocation_metrics.h"
#include "agent/metrics/buffer_pool_poller.h"
#include "agent/metrics/class_table_poller.h"
#include "agent/metrics/compiler_metrics.h"
#include "agent/metrics/counts_poller.h"
#include "agent/metrics/deadlock_poller.h"
#include "agent/metrics/exhaustion_metrics.h"
#include "agent/metrics/gc_metrics.h"
#include "agent/metrics/handle_metrics.h"
#include "agent/metrics/live_gauges.h"
#include "agent/metrics/memory_pool_poller.h"
#include "agent/metrics/native_memory_poller.h"
#include "agent/metrics/process_metrics.h"
#include "agent/metrics/thread_state_poller.h"
#include "agent/runtime/feature_registry.h"

namespace jvmwatch {

JvmPoller& register_jvm_metrics(MetricRegistry& registry, const MetricInputs& inputs) {
  const auto& [jvm, run, counters, heap_pools, gc_monitor, dispatcher, vm_init_time] = inputs;
  if (counters.find_number("sun.rt.safepoints") == nullptr) {
    get_feature_registry().mark_unavailable(Feature::kPerfCounters, "-XX:-UsePerfData");
  }
  if (!heap_pools.is_complete() && run.collector() != v1::COLLECTOR_UNKNOWN) {
    get_feature_registry().disable(
        Feature::kHeapPools, std::format("JDK {} has unknown heap fields, so GC pauses lack pool sizes", jvm.version));
  }
  const bool has_nmt = is_native_memory_tracked(jvm.structs);

  // A source can read or replace the values of those before it.
  registry.add_source([inputs](v1::Measures& measures) {
    *measures.mutable_run() = inputs.run;
    measures.set_gc_pause_in_progress_nanos(to_nanos(inputs.gc_monitor.get_current_pause_duration()));
  });
  auto& safepoints = registry.emplace_source<SafepointMetrics>(counters, jvm.version, vm_init_time);
  auto& poller = registry.emplace_source<JvmPoller>(jvm, heap_pools, gc_monitor, dispatcher.get_queue(), safepoints);
  registry.emplace_source<LiveGauges>(counters, heap_pools);
  registry.emplace_source<ProcessMetrics>();
  auto& mappings = registry.emplace_source<MappingMetrics>();
  registry.emplace_source<CompilerMetrics>(jvm);
  registry.emplace_source<GcMetrics>(heap_pools, gc_monitor,
                                     has_nmt ? GcTotals::kMaxPauseSeriesWithNmt : GcTotals::kMaxPauseSeries);
  registry.emplace_source<AllocationMetrics>(heap_pools, gc_monitor);
  auto& class_loaders = registry.emplace_source<ClassLoaderMetrics>(dispatcher);
  registry.emplace_source<ExhaustionMetrics>();
  registry.emplace_source<AgentHealthMetrics>(dispatcher.get_queue(), gc_monitor);

  poller.add_task<CountsPoller>();
  poller.add_task<MemoryPoolPoller>();
  if (has_nmt) poller.add_task<NativeMemoryPoller>();
  poller.add_task<BufferPoolPoller>();
  poller.add_task<ThreadStatePoller>();
  poller.add_task<DeadlockPoller>();
  poller.add_task<ClassTablePoller>(class_loaders);
  poller.add_task<DescriptorPoller>();
  poller.add_task<MappingPoller>(mappings);
  poller.add_task<CompilerPoller>();
  return poller;
}

}  // namespace jvmwatch
