#include "agent/hotspot/heap_regions.h"

#include <string>

namespace jvmwatch {

AddressRange find_reserved_heap(const VmStructs& structs) {
  const std::string reserved = "Universe::_collectedHeap > CollectedHeap::_reserved . MemRegion::";
  const uintptr_t start = structs.resolve_path(reserved + "_start"),
                  words = structs.resolve_path(reserved + "_word_size");
  if (start == 0 || words == 0) return {};
  return {read_volatile<uintptr_t>(start),
          read_volatile<uintptr_t>(start) + read_volatile<size_t>(words) * sizeof(void*)};
}

std::optional<uint64_t> find_g1_region_bytes(const VmStructs& structs) {
  const auto regions = structs.is_flag_enabled("UseG1GC") ? G1Regions::find(structs) : std::nullopt;
  return regions && regions->get_region_bytes() > 0 ? std::optional<uint64_t>(regions->get_region_bytes())
                                                    : std::nullopt;
}

std::optional<G1Regions> G1Regions::find(const VmStructs& structs) {
  const std::string path =
      "Universe::_collectedHeap > G1CollectedHeap::_hrm . G1HeapRegionManager::_regions|HeapRegionManager::_regions . ";
  const uintptr_t table = structs.resolve_path(path + "G1HeapRegionTable::_base");
  const uintptr_t length = structs.resolve_path(path + "G1HeapRegionTable::_length");
  const uintptr_t grain = structs.find_address("G1HeapRegion::GrainBytes|HeapRegion::GrainBytes");
  const auto bottom = structs.find_offset("G1HeapRegion::_bottom|HeapRegion::_bottom|Space::_bottom");
  const auto top =
      structs.find_offset("G1HeapRegion::_top|HeapRegion::_top|G1ContiguousSpace::_top|G1OffsetTableContigSpace::_top");
  const uintptr_t heap_start = find_reserved_heap(structs).start;
  if (table == 0 || length == 0 || grain == 0 || !bottom || !top || heap_start == 0) return std::nullopt;
  G1Regions regions;
  regions.table_ = read_volatile<uintptr_t>(table);
  regions.heap_start_ = heap_start;
  regions.count_ = read_volatile<size_t>(length);
  regions.bottom_offset_ = *bottom;
  regions.top_offset_ = *top;
  regions.region_bytes_ = read_volatile<int64_t>(grain);
  return regions;
}

uintptr_t G1Regions::get_region_top(size_t index) const {
  return read_volatile<uintptr_t>(read_volatile<uintptr_t>(table_ + index * sizeof(void*)) + top_offset_);
}

bool G1Regions::is_empty(size_t index) const {
  const auto address = read_volatile<uintptr_t>(table_ + index * sizeof(void*));
  return address == 0 ||
         read_volatile<uintptr_t>(address + top_offset_) == read_volatile<uintptr_t>(address + bottom_offset_);
}

}  // namespace jvmwatch
