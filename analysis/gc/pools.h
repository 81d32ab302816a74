#pragma once

#include <optional>

#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

using PoolChanges = google::protobuf::RepeatedPtrField<v1::PoolChange>;

inline bool is_heap(v1::PoolRole role) {
  return role == v1::POOL_ROLE_EDEN || role == v1::POOL_ROLE_SURVIVOR || role == v1::POOL_ROLE_OLD;
}

// Whether the collector frees memory while the application runs, and has only short pauses.
inline bool is_concurrent(v1::Collector collector) {
  return collector == v1::COLLECTOR_ZGC || collector == v1::COLLECTOR_SHENANDOAH;
}

// Each returns null if `sample` has no such pool.
const v1::MemoryPool* find_pool(const v1::Sample& sample, v1::PoolRole role);
const v1::BufferPool* find_direct_buffers(const v1::Sample& sample);

// The heap usage after a pause or a cycle, if it is known.
std::optional<int64_t> sum_heap_bytes_after(const PoolChanges& pools);

// The byte totals over the heap pools of one collection. A total is unknown if any of its terms is.
struct HeapChange {
  explicit HeapChange(const PoolChanges& pools);

  std::optional<int64_t> before, after, committed, old_before, old_after;
};

}  // namespace jvmwatch
