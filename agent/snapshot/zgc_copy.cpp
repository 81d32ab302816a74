#include "agent/snapshot/zgc_copy.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "os/cgroup.h"
#include "os/child_process.h"

namespace jvmwatch {

ZgcCopyBuffer::ZgcCopyBuffer(int64_t max_bytes) {
  void* start = mmap(nullptr, max_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw_system_error("cannot map {} for a copy of the heap", format_bytes(max_bytes));
  range_ = {reinterpret_cast<uintptr_t>(start), reinterpret_cast<uintptr_t>(start) + max_bytes};
}

ZgcCopyBuffer::~ZgcCopyBuffer() { munmap(reinterpret_cast<void*>(range_.start), range_.end - range_.start); }

bool ZgcCopyBuffer::allocate_pages(int64_t bytes) {
  constexpr int64_t kStepBytes = 16 * kMiB;
  const int page_bytes = getpagesize();
  const uintptr_t end = std::min<uintptr_t>(range_.start + bytes, range_.end);
  for (uintptr_t start = range_.start; start < end; start += kStepBytes) {
    if (read_memory_headroom().available_bytes < ChildProcess::kReserveBytes + kStepBytes) return false;
    const uintptr_t step_end = std::min<uintptr_t>(start + kStepBytes, end);
    for (uintptr_t page = start; page < step_end; page += page_bytes) *reinterpret_cast<volatile char*>(page) = 0;
    madvise(reinterpret_cast<void*>(start), step_end - start, MADV_DONTNEED);  // Shared pages stay allocated
  }
  return true;
}

void capture_zgc_heap(ZgcHeap& heap, const ZgcCopyBuffer* buffer, int64_t max_copy_bytes, const Workers& workers) {
  if (heap.is_relocating()) ChildProcess::exit_rejected("ZGC was moving objects at every attempt to copy its heap");
  if (buffer != nullptr) {
    const auto [start, end] = buffer->get_range();
    if (heap.get_used_bytes() > std::min<uint64_t>(max_copy_bytes, end - start))
      ChildProcess::exit_with_outcome(ChildProcess::Outcome::kOutOfMemory, "");
    heap.copy_pages(start, workers);
  }
}

void check_zgc_consistency(const ZgcHeap& heap, uint64_t object_count) {
  if (heap.is_consistent(object_count)) return;
  ChildProcess::exit_rejected(std::format("the snapshot of ZGC's heap is inconsistent ({} among {})",
                                          format_count(heap.get_inconsistency_count(), "invalid pointer"),
                                          format_count(object_count, "object")));
}

}  // namespace jvmwatch
