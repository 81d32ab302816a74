#pragma once

#include "agent/hotspot/zgc_heap.h"

namespace jvmwatch {

// The memory into which a child process copies ZGC's pages. It is shared, so that it can be allocated before the pause.
class ZgcCopyBuffer {
 public:
  // Reserves `max_bytes` of address space. Throws if that fails.
  explicit ZgcCopyBuffer(int64_t max_bytes);
  ZgcCopyBuffer(const ZgcCopyBuffer&) = delete;
  ~ZgcCopyBuffer();

  // Allocates the first `bytes`, which do not count as this process's resident memory. Returns false if free memory
  // runs out first.
  bool allocate_pages(int64_t bytes);

  AddressRange get_range() const { return range_; }

 private:
  AddressRange range_;
};

// In the child. Copies the pages of `heap` into `buffer`, unless that is null. Exits if
// objects are moving, or if they exceed `max_copy_bytes`.
void capture_zgc_heap(ZgcHeap& heap, const ZgcCopyBuffer* buffer, int64_t max_copy_bytes, const Workers& workers);

// In the child, after a traversal that found `object_count` objects. Exits if the graph cannot be trusted.
void check_zgc_consistency(const ZgcHeap& heap, uint64_t object_count);

}  // namespace jvmwatch
