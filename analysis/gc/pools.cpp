#include "analysis/gc/pools.h"

#include <algorithm>

namespace jvmwatch {

const v1::MemoryPool* find_pool(const v1::Sample& sample, v1::PoolRole role) {
  const auto found = std::ranges::find(sample.pools(), role, &v1::MemoryPool::role);
  return found == sample.pools().end() ? nullptr : &*found;
}

const v1::BufferPool* find_direct_buffers(const v1::Sample& sample) {
  const auto found = std::ranges::find(sample.buffer_pools(), "direct", &v1::BufferPool::name);
  return found == sample.buffer_pools().end() ? nullptr : &*found;
}

std::optional<int64_t> sum_heap_bytes_after(const PoolChanges& pools) {
  int64_t bytes = 0;
  bool has_old = false;
  for (const v1::PoolChange& pool : pools) {
    if (!is_heap(pool.role())) continue;
    if (!pool.has_after_bytes()) return std::nullopt;
    bytes += pool.after_bytes();
    has_old = has_old || pool.role() == v1::POOL_ROLE_OLD;
  }
  return has_old ? std::optional(bytes) : std::nullopt;
}

HeapChange::HeapChange(const PoolChanges& pools) {
  // Without the old generation, `pools` is not the whole heap.
  if (!std::ranges::contains(pools, v1::POOL_ROLE_OLD, &v1::PoolChange::role)) return;
  after = sum_heap_bytes_after(pools);
  before = committed = 0;
  const auto accumulate = [](std::optional<int64_t>& total, bool is_known, int64_t bytes) {
    total = is_known && total ? std::optional(*total + bytes) : std::nullopt;
  };
  for (const v1::PoolChange& pool : pools) {
    if (!is_heap(pool.role())) continue;
    accumulate(before, pool.has_before_bytes(), pool.before_bytes());
    accumulate(committed, pool.has_committed_bytes(), pool.committed_bytes());
    if (pool.role() != v1::POOL_ROLE_OLD) continue;
    if (pool.has_before_bytes()) old_before = pool.before_bytes();
    if (pool.has_after_bytes()) old_after = pool.after_bytes();
  }
}

}  // namespace jvmwatch
