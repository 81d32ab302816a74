#include "agent/snapshot/free_space.h"

#include <linux/mman.h>
#include <sys/mman.h>

#include "base/units.h"

namespace jvmwatch {
namespace {

// Each range temporarily splits a mapping, and vm.max_map_count limits their number.
constexpr int kMaxRanges = 256;

// Shrinks `range` to whole huge pages, so that none is split. Returns false if nothing was marked.
bool wipe_on_fork(AddressRange range) {
  constexpr uintptr_t kHugePageBytes = 2 * kMiB;
  const uintptr_t start = (range.start + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  const uintptr_t end = range.end / kHugePageBytes * kHugePageBytes;
  return start < end && madvise(reinterpret_cast<void*>(start), end - start, MADV_WIPEONFORK) == 0;
}

}  // namespace

FreeSpace::FreeSpace(const Jvm& jvm)
    : heap_(jvm.get_collector() == v1::COLLECTOR_ZGC ? AddressRange() : find_reserved_heap(jvm.structs)),
      pools_(jvm, {}),
      regions_(jvm.get_collector() == v1::COLLECTOR_G1 ? G1Regions::find(jvm.structs) : std::nullopt) {}

void FreeSpace::mark_wipe_on_fork() const noexcept {
  for (const HeapPool& pool : pools_.get_pools()) {
    if (pool.free_range) wipe_on_fork(pool.free_range());
  }
  int range_count = 0;
  for (size_t first = 0; regions_ && first < regions_->get_region_count() && range_count < kMaxRanges;) {
    size_t end = first;
    while (end < regions_->get_region_count() && regions_->is_empty(end)) ++end;
    if (wipe_on_fork({regions_->get_region_start(first), regions_->get_region_start(end)})) ++range_count;
    first = end + 1;
  }
}

void FreeSpace::clear_wipe_on_fork() const noexcept {
  madvise(reinterpret_cast<void*>(heap_.start), heap_.end - heap_.start, MADV_KEEPONFORK);
}

}  // namespace jvmwatch
