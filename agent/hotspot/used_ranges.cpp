#include "agent/hotspot/used_ranges.h"

#include <algorithm>

#include "agent/hotspot/heap_pools.h"
#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

using Ranges = std::vector<AddressRange>;

Ranges find_g1_ranges(const VmStructs& structs) {
  Ranges ranges;
  const auto regions = G1Regions::find(structs);
  for (size_t i = 0; regions && i < regions->get_region_count(); ++i) {
    if (!regions->is_empty(i)) ranges.push_back({regions->get_region_start(i), regions->get_region_top(i)});
  }
  return ranges;
}

Ranges find_shenandoah_ranges(const VmStructs& structs) {
  const uintptr_t table = structs.resolve_path("Universe::_collectedHeap > ShenandoahHeap::_regions");
  const uintptr_t count = structs.resolve_path("Universe::_collectedHeap > ShenandoahHeap::_num_regions");
  const auto trash_state = structs.find_constant("ShenandoahHeapRegion::_trash");
  if (table == 0 || count == 0 || !trash_state) return {};
  const size_t bottom = structs.get_offset("ShenandoahHeapRegion::_bottom"),
               top = structs.get_offset("ShenandoahHeapRegion::_top");
  const size_t state = structs.get_offset("ShenandoahHeapRegion::_state");
  Ranges ranges;
  for (const uintptr_t region : std::span(read_volatile<const uintptr_t*>(table), read_volatile<size_t>(count))) {
    if (read_volatile<int32_t>(region + state) == trash_state) continue;
    ranges.push_back({read_volatile<uintptr_t>(region + bottom), read_volatile<uintptr_t>(region + top)});
  }
  return ranges;
}

// Empty unless every pool has bump-pointer allocation.
Ranges find_space_ranges(const Jvm& jvm) {
  Ranges ranges;
  for (const HeapPools pools(jvm, {}); const HeapPool& pool : pools.get_pools()) {
    if (!pool.free_range) return {};
    const uintptr_t top = pool.free_range().start;
    ranges.push_back({top - pool.used(), top});
  }
  return ranges;
}

Ranges find_readable_ranges(AddressRange heap) {
  Ranges ranges;
  for (const std::string maps = read_file("/proc/self/maps"); const std::string_view line : split(maps, '\n')) {
    const AddressRange mapping{parse_leading_number(line, 16),
                               parse_leading_number(line.substr(line.find('-') + 1), 16)};
    if (mapping.start < heap.end && mapping.end > heap.start && line.substr(line.find(' ')).starts_with(" r"))
      ranges.push_back(mapping);
  }
  return ranges;
}

}  // namespace

std::vector<AddressRange> find_used_ranges(const Jvm& jvm) {
  const v1::Collector collector = jvm.get_collector();
  Ranges ranges = collector == v1::COLLECTOR_G1           ? find_g1_ranges(jvm.structs)
                  : collector == v1::COLLECTOR_SHENANDOAH ? find_shenandoah_ranges(jvm.structs)
                                                          : find_space_ranges(jvm);
  if (ranges.empty()) ranges = find_readable_ranges(find_reserved_heap(jvm.structs));
  std::erase_if(ranges, [](const AddressRange& range) { return range.start == range.end; });
  std::ranges::sort(ranges, {}, &AddressRange::start);
  return ranges;
}

}  // namespace jvmwatch
