#include "agent/metrics/memory_breakdown_poller.h"

#include "agent/metrics/malloc_usage.h"
#include "agent/metrics/resident_memory.h"
#include "agent/runtime/scheduler.h"
#include "analysis/gc/pools.h"
#include "analysis/memory/memory_breakdown.h"
#include "base/time.h"
#include "base/units.h"
#include "os/descriptor_table.h"
#include "os/thread_stacks.h"

namespace jvmwatch {
namespace {

// Selected by whether RSS has changed.
constexpr TaskSchedule kChangingSchedule{.cpu_budget = 0.01};
constexpr TaskSchedule kRecentlyChangedSchedule{.interval = 2s, .cpu_budget = 0.002};
constexpr TaskSchedule kStableSchedule{.interval = 30s, .cpu_budget = 0.00005};

// CPU time for one refresh.
constexpr Duration kMappingBudget = 500ms;
constexpr Duration kMallocBudget = 200ms;

}  // namespace

// ZGC's heap is identified by mapping name, not by address range.
MemoryBreakdownPoller::MemoryBreakdownPoller(const Jvm& jvm)
    : heap_range_(jvm.get_collector() == v1::COLLECTOR_ZGC ? AddressRange() : find_reserved_heap(jvm.structs)) {}

bool MemoryBreakdownPoller::has_rss_changed(const v1::Sample& sample) const {
  return std::abs(sample.process().resident_bytes() - resident_bytes_) >
         std::max<int64_t>(2 * kMiB, resident_bytes_ / 100);
}

bool MemoryBreakdownPoller::is_due(const v1::Sample& sample) const {
  if (!refresh_time_) return true;
  // free() changes the breakdown but not RSS, and often follows growth.
  const TaskSchedule& schedule = has_rss_changed(sample) ? kChangingSchedule
                                 : was_rss_changing_     ? kRecentlyChangedSchedule
                                                         : kStableSchedule;
  return MonotonicClock::now() - *refresh_time_ >= schedule.compute_interval(refresh_cpu_time_);
}

void MemoryBreakdownPoller::refresh(const v1::Sample& sample) {
  const ThreadCpuTime cpu_start_time = ThreadCpuClock::now();
  // At the descriptor limit procfs cannot be read, and the previous values remain.
  if (!has_free_descriptor()) return;
  refresh_time_ = MonotonicClock::now();
  was_rss_changing_ = has_rss_changed(sample);
  resident_bytes_ = sample.process().resident_bytes();
  breakdown_.Clear();
  native_bytes_.reset();
  MappingTotals mappings(heap_range_.start, heap_range_.end, list_stack_ends());
  if (measure_resident_memory(mappings, kMappingBudget)) {
    ReportedMemoryUsage reported;
    if (const auto usage = read_malloc_usage(kMallocBudget)) {
      reported.malloc_in_use_bytes = usage->in_use_bytes;
      reported.malloc_free_bytes = usage->free_bytes;
    }
    if (const auto* pool = find_pool(sample, v1::POOL_ROLE_METASPACE)) reported.metaspace_bytes = pool->usage().used();
    if (const auto* pool = find_direct_buffers(sample)) reported.direct_bytes = pool->used_bytes();
    breakdown_ = make_memory_breakdown(mappings, reported);
    // Without malloc's figures, its retained memory counts as unexplained, and that step must not appear as growth.
    if (breakdown_.has_malloc_retained_bytes()) last_retained_bytes_ = breakdown_.malloc_retained_bytes();
    native_bytes_ = std::max<int64_t>(0, breakdown_.malloc_in_use_bytes() + breakdown_.malloc_retained_bytes() +
                                             breakdown_.unexplained_bytes() - last_retained_bytes_);
  }
  cgroup_stats_ = read_cgroup_stats();
  if (cgroup_stats_.memory_limit_bytes) breakdown_.set_container_limit_bytes(*cgroup_stats_.memory_limit_bytes);
  if (cgroup_stats_.memory_limit_bytes && cgroup_stats_.memory_used_bytes) {
    breakdown_.set_container_used_bytes(*cgroup_stats_.memory_used_bytes - cgroup_stats_.reclaimable_bytes.value_or(0));
  }
  refresh_cpu_time_ = ThreadCpuClock::now() - cpu_start_time;
}

}  // namespace jvmwatch
