#pragma once

#include <algorithm>

#include "analysis/gc/pools.h"

namespace jvmwatch {

// Estimates the allocated bytes from the heap's growth between collections, for JVMs that do not count them.
class HeapGrowth {
 public:
  void add_pause(const v1::GcPause& pause) {
    int64_t bytes_before = 0;
    for (const v1::PoolChange& pool : pause.pools()) {
      bytes_before += is_heap(pool.role()) ? pool.before_bytes() : 0;
      if (pool.role() != v1::POOL_ROLE_OLD) continue;
      // The bytes that a CMS sweep freed since the last pause would otherwise hide as many allocated bytes.
      if (pool.has_before_bytes()) counted_usage_ -= std::max<int64_t>(0, old_bytes_after_ - pool.before_bytes());
      if (pool.has_after_bytes()) old_bytes_after_ = pool.after_bytes();
    }
    record_usage(bytes_before);
    counted_usage_ = sum_heap_bytes_after(pause.pools()).value_or(counted_usage_);
  }

  // Call only between pauses: during a pause, `used_bytes` counts copied objects twice.
  void record_usage(int64_t used_bytes) {
    allocated_bytes_ += std::max<int64_t>(0, used_bytes - counted_usage_);
    counted_usage_ = std::max(counted_usage_, used_bytes);
  }

  int64_t get_allocated_bytes() const { return allocated_bytes_; }

 private:
  int64_t allocated_bytes_ = 0;
  int64_t counted_usage_ = 0;  // The heap usage that `allocated_bytes_` already includes
  int64_t old_bytes_after_ = 0;
};

}  // namespace jvmwatch
