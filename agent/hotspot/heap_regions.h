#pragma once

#include <optional>

#include "agent/hotspot/vm_structs.h"

namespace jvmwatch {

struct AddressRange {
  uintptr_t start = 0;
  uintptr_t end = 0;
};

// The heap's reserved address range. Empty if VMStructs lacks it.
AddressRange find_reserved_heap(const VmStructs& structs);

// Returns nullopt unless the collector is G1.
std::optional<uint64_t> find_g1_region_bytes(const VmStructs& structs);

// G1's table of regions, which is stable only at a safepoint.
class G1Regions {
 public:
  // Requires G1. Returns nullopt if VMStructs lacks the table.
  static std::optional<G1Regions> find(const VmStructs& structs);

  size_t get_region_count() const { return count_; }
  int64_t get_region_bytes() const { return region_bytes_; }
  bool is_empty(size_t index) const;
  uintptr_t get_region_top(size_t index) const;  // Of a region that is not empty
  // Regions are contiguous, in index order.
  uintptr_t get_region_start(size_t index) const { return heap_start_ + index * region_bytes_; }

 private:
  uintptr_t table_ = 0, heap_start_ = 0;
  size_t count_ = 0, bottom_offset_ = 0, top_offset_ = 0;
  int64_t region_bytes_ = 0;
};

}  // namespace jvmwatch
