#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/jvm.h"
#include "analysis/jvm/perf_counters.h"

namespace jvmwatch {

// Reads a few words of the JVM's memory: safe on any thread, also in a GC pause. Empty if the value is unavailable.
using Gauge = std::function<int64_t()>;

struct HeapPool {
  std::string name;  // The name of its MemoryPoolMXBean
  v1::PoolRole role;
  Gauge used;
  Gauge committed;
  std::function<AddressRange()> free_range;  // Only for a pool with bump-pointer allocation
};

// The heap's pools, read from the collector's own fields. The performance counters would be stale: most are set only
// by collections, and some collectors do not set them inside a pause at all.
class HeapPools {
 public:
  static constexpr size_t kMaxPools = 3;

  HeapPools(const Jvm& jvm, const PerfCounters& counters);

  const std::vector<HeapPool>& get_pools() const { return pools_; }
  bool is_complete() const;  // False if this JVM does not describe the fields of some pool
  const HeapPool* find_pool(v1::PoolRole role) const;
  int64_t read_used_bytes() const;
  int64_t get_max_bytes() const { return max_bytes_; }

  // Whether a few small objects are certain to fit. Otherwise an allocation by the agent could trigger a futile GC, a
  // heap dump or the JVM's exit.
  bool can_allocate() const;
  // Stricter: over a quarter of the heap is free, regardless of free space in eden.
  bool has_ample_free_space() const;
  bool is_still_exhausted() const;
  void record_exhaustion() { used_bytes_at_exhaustion_ = read_used_bytes(); }

 private:
  std::vector<HeapPool> pools_;
  int64_t max_bytes_;
  std::atomic<int64_t> used_bytes_at_exhaustion_ = 0;
};

// Returns an empty gauge if there is no counter `name`.
Gauge make_counter_gauge(const PerfCounters& counters, std::string_view name);

v1::PoolRole get_pool_role(std::string_view name);

}  // namespace jvmwatch
