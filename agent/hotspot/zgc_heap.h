#pragma once

#include <array>
#include <atomic>
#include <span>

#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/jvm.h"
#include "os/workers.h"

namespace jvmwatch {

// The locations of ZGC's tables, which are fixed for the life of the JVM.
struct ZgcStructs {
  // Throws before JDK 21, and if a table is not found.
  explicit ZgcStructs(const Jvm& jvm);

  bool is_generational;
  uint64_t offset_mask;
  uint64_t granule_count;  // The length of each table
  uintptr_t page_table;
  std::array<uintptr_t, 2> forwarding_tables{};  // Young, then old
  uintptr_t good_color_address;

  // Only without generations.
  uintptr_t phase_address = 0;
  uint32_t relocate_phase = 0;
  uintptr_t remapped_color = 0;

  size_t page_top, forwarding_start, forwarding_shift, forwarding_length, forwarding_bytes;
  std::optional<size_t> forwarding_references;  // Not exported from JDK 27 on. Present without generations
};

// ZGC's heap, in a child process that was forked at a safepoint. The child has its own copy of the page table and of
// the forwarding tables, but shares the objects with the JVM, which must stay stopped until copy_pages() returns.
//
// A pointer is decoded as the load barrier does it, so any phase of a collection can be read. Marking may continue
// during the safepoint, but it only replaces a pointer with another to the same object.
class ZgcHeap {
 public:
  explicit ZgcHeap(const ZgcStructs& structs);

  // True if objects move although the application is stopped. Generational ZGC suspends relocation at a safepoint.
  bool is_relocating() const;

  uint64_t get_used_bytes() const { return used_bytes_; }

  // From now on, objects are read at `destination`, which has get_used_bytes() of page-aligned space.
  void copy_pages(uintptr_t destination, const Workers& workers);

  // Ensures that this process cannot write to the JVM's objects: unmaps them if they were copied, and otherwise makes
  // them read-only.
  void detach_shared_pages() const;

  // Contains every address that the functions below return.
  AddressRange get_range() const { return range_; }

  // The address of the object that `word`, the value of a field, handle or stack slot, points to; otherwise 0.
  uintptr_t try_load_pointer(uintptr_t word) const;
  // The same for a word that must be null or valid. Any other is counted as an inconsistency.
  uintptr_t load_pointer(uintptr_t word) const;
  // For a word in a stack chunk. A chunk's pointers have no color until a collection visits it, and `chunk_color`
  // applies to them. It is 0 after that visit.
  uintptr_t try_load_chunk_pointer(uintptr_t word, uintptr_t chunk_color) const;

  void record_inconsistency() const { ++inconsistency_count_; }
  // True if the traversal so far, which found `object_count` objects, has met no contradiction.
  bool is_consistent(uint64_t object_count) const;
  uint64_t get_inconsistency_count() const { return inconsistency_count_; }

 private:
  struct Granule {
    uintptr_t address;
    uint64_t used_bytes;
  };

  bool is_uncolored(uintptr_t word) const { return (word & ~structs_.offset_mask) == structs_.offset_mask + 1; }
  uintptr_t find_forwarding(size_t generation, uint64_t offset) const;
  uintptr_t follow_forwarding(uintptr_t forwarding, uint64_t offset) const;
  uintptr_t translate_offset(uint64_t offset) const;

  const ZgcStructs structs_;
  const uintptr_t good_color_;
  Buffer<Granule> granules_;
  Buffer<uint64_t> used_granules_;  // Ascending indexes into `granules_`
  uint64_t used_bytes_ = 0;
  AddressRange range_;
  bool is_copied_ = false;
  mutable std::atomic<uint64_t> inconsistency_count_ = 0;
  mutable std::atomic<bool> has_ambiguous_roots_ = false;
};

}  // namespace jvmwatch
