#include "agent/metrics/live_gauges.h"

#include <algorithm>

#include "analysis/gc/pools.h"

namespace jvmwatch {

LiveGauges::LiveGauges(const PerfCounters& counters, const HeapPools& pools)
    : pools_(pools),
      threads_(make_counter_gauge(counters, "java.threads.live")),
      daemon_threads_(make_counter_gauge(counters, "java.threads.daemon")),
      peak_threads_(make_counter_gauge(counters, "java.threads.livePeak")),
      started_threads_(make_counter_gauge(counters, "java.threads.started")),
      loaded_(make_counter_gauge(counters, "java.cls.loadedClasses")),
      shared_loaded_(make_counter_gauge(counters, "java.cls.sharedLoadedClasses")),
      unloaded_(make_counter_gauge(counters, "java.cls.unloadedClasses")),
      shared_unloaded_(make_counter_gauge(counters, "java.cls.sharedUnloadedClasses")) {}

void LiveGauges::collect(v1::Measures& measures, MonotonicTime /*now*/) {
  v1::Sample& sample = *measures.mutable_sample();
  refresh_heap(sample);
  if (threads_ && daemon_threads_ && peak_threads_ && started_threads_) {
    sample.mutable_threads()->set_live(threads_());
    sample.mutable_threads()->set_daemon(daemon_threads_());
    sample.mutable_threads()->set_peak(peak_threads_());
    sample.mutable_threads()->set_started(started_threads_());
  }
  if (loaded_ && shared_loaded_ && unloaded_ && shared_unloaded_) {
    sample.mutable_classes()->set_loaded(loaded_() + shared_loaded_());
    sample.mutable_classes()->set_unloaded(unloaded_() + shared_unloaded_());
  }
}

void LiveGauges::refresh_heap(v1::Sample& sample) const {
  auto& pools = *sample.mutable_pools();
  if (pools.empty()) {
    for (const HeapPool& heap_pool : pools_.get_pools()) {
      pools.Add()->set_name(heap_pool.name);
      pools.rbegin()->set_role(heap_pool.role);
    }
  }
  int64_t used = 0;
  int64_t committed = 0;
  bool has_all_used = !pools.empty();
  bool has_all_committed = has_all_used;
  for (v1::MemoryPool& pool : pools) {
    if (!is_heap(pool.role())) continue;
    v1::MemoryUsage& usage = *pool.mutable_usage();
    const auto heap_pool = std::ranges::find(pools_.get_pools(), pool.name(), &HeapPool::name);
    if (heap_pool != pools_.get_pools().end() && heap_pool->used) usage.set_used(heap_pool->used());
    if (heap_pool != pools_.get_pools().end() && heap_pool->committed) usage.set_committed(heap_pool->committed());
    used += usage.used();
    committed += usage.committed();
    has_all_used = has_all_used && usage.has_used();
    has_all_committed = has_all_committed && usage.has_committed();
    // The two values may have been read at different times.
    if (usage.has_committed()) usage.set_committed(std::max(usage.committed(), usage.used()));
  }
  // Generational Shenandoah's pools are polled, but the heap total can be read directly.
  if (const auto& heap_pools = pools_.get_pools();
      heap_pools.size() == 1 && heap_pools[0].used && heap_pools[0].committed) {
    used = heap_pools[0].used();
    committed = heap_pools[0].committed();
  }
  if (has_all_used) sample.mutable_heap()->set_used(used);
  if (has_all_committed) sample.mutable_heap()->set_committed(std::max(committed, used));
}

}  // namespace jvmwatch
