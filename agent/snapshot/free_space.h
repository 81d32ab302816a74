#pragma once

#include "agent/hotspot/heap_pools.h"

namespace jvmwatch {

// The heap ranges that hold no objects. A fork that excludes them copies fewer page tables, and the application's next
// allocations cause no copy-on-write faults.
class FreeSpace {
 public:
  explicit FreeSpace(const Jvm& jvm);

  // Call at a safepoint. The process that `fork` starts reads zeros in the free ranges, or a normal copy if the kernel
  // lacks MADV_WIPEONFORK.
  template <typename Fork>
  void exclude_from_fork(const Fork& fork) const noexcept {
    mark_wipe_on_fork();
    fork();
    clear_wipe_on_fork();
  }

 private:
  void mark_wipe_on_fork() const noexcept;
  void clear_wipe_on_fork() const noexcept;

  const AddressRange heap_;
  const HeapPools pools_;
  const std::optional<G1Regions> regions_;
};

}  // namespace jvmwatch
