#include "agent/hotspot/heap_pools.h"

#include <algorithm>
#include <format>

#include "base/units.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kHeapPath = "Universe::_collectedHeap";

Gauge make_word_gauge(uintptr_t address) {
  if (address == 0) return {};
  return [address] { return read_volatile<int64_t>(address); };
}

HeapPool make_pool(std::string name, Gauge used, Gauge committed) {
  const v1::PoolRole role = get_pool_role(name);
  return {std::move(name), role, std::move(used), std::move(committed)};
}

HeapPool make_counter_pool(std::string name, const PerfCounters& counters, int generation) {
  const std::string space = std::format("sun.gc.generation.{}.space.0.", generation);
  return make_pool(std::move(name), make_counter_gauge(counters, space + "used"),
                   make_counter_gauge(counters, space + "capacity"));
}

// A space with bump-pointer allocation. `slot` holds a pointer to the space, which changes when survivors swap.
struct SpaceLayout {
  std::optional<size_t> bottom, top, end;

  Gauge make_size_gauge(uintptr_t slot, std::optional<size_t> limit) const {
    if (slot == 0 || !bottom || !limit) return {};
    return [slot, from = *bottom, to = *limit] {
      const auto space = read_volatile<uintptr_t>(slot);
      return std::max<int64_t>(0, read_volatile<int64_t>(space + to) - read_volatile<int64_t>(space + from));
    };
  }

  HeapPool make_space_pool(std::string name, uintptr_t slot) const {
    HeapPool result = make_pool(std::move(name), make_size_gauge(slot, top), make_size_gauge(slot, end));
    if (slot == 0 || !top || !end) return result;
    result.free_range = [slot, from = *top, to = *end] {
      const auto space = read_volatile<uintptr_t>(slot);
      return AddressRange{read_volatile<uintptr_t>(space + from), read_volatile<uintptr_t>(space + to)};
    };
    return result;
  }
};

std::vector<HeapPool> find_serial_or_cms_pools(const VmStructs& structs, const PerfCounters& counters, bool is_cms) {
  const SpaceLayout layout{structs.find_offset("ContiguousSpace::_bottom|Space::_bottom"),
                           structs.find_offset("ContiguousSpace::_top"),
                           structs.find_offset("ContiguousSpace::_end|Space::_end")};
  const std::string young =
      std::format("{} > SerialHeap::_young_gen|GenCollectedHeap::_young_gen|GenCollectedHeap::_gens", kHeapPath);
  const std::string prefix = structs.read_flag<bool>("UseParNewGC").value_or(is_cms) ? "Par " : "";
  // JDK 8 keeps the generations in an array.
  uintptr_t old_slot =
      structs.resolve_path(std::format("{} > SerialHeap::_old_gen|GenCollectedHeap::_old_gen", kHeapPath));
  if (old_slot == 0 && structs.resolve_path(young) != 0) old_slot = structs.resolve_path(young) + sizeof(void*);
  const auto space = structs.find_offset("TenuredGeneration::_the_space|OneContigSpaceCardGeneration::_the_space");
  return {
      layout.make_space_pool(prefix + "Eden Space", structs.resolve_path(young + " > DefNewGeneration::_eden_space")),
      layout.make_space_pool(prefix + "Survivor Space",
                             structs.resolve_path(young + " > DefNewGeneration::_from_space")),
      is_cms ? make_counter_pool("CMS Old Gen", counters, 1)
             : layout.make_space_pool("Tenured Gen",
                                      old_slot != 0 && space ? read_volatile<uintptr_t>(old_slot) + *space : 0)};
}

std::vector<HeapPool> find_parallel_pools(const VmStructs& structs, const PerfCounters& counters) {
  const SpaceLayout layout{structs.find_offset("MutableSpace::_bottom|ImmutableSpace::_bottom"),
                           structs.find_offset("MutableSpace::_top"),
                           structs.find_offset("MutableSpace::_end|ImmutableSpace::_end")};
  // The generations are static fields up to JDK 26.
  const bool is_static = structs.find_address("ParallelScavengeHeap::_young_gen") != 0;
  const std::string heap = is_static ? "ParallelScavengeHeap::" : std::format("{} > ParallelScavengeHeap::", kHeapPath);
  const std::string young = heap + "_young_gen > PSYoungGen::";
  // With NUMA, eden has a part for each node and no single top.
  return {structs.is_flag_enabled("UseNUMA")
              ? make_counter_pool("PS Eden Space", counters, 0)
              : layout.make_space_pool("PS Eden Space", structs.resolve_path(young + "_eden_space")),
          layout.make_space_pool("PS Survivor Space", structs.resolve_path(young + "_from_space")),
          layout.make_space_pool("PS Old Gen", structs.resolve_path(heap + "_old_gen > PSOldGen::_object_space"))};
}

std::vector<HeapPool> find_g1_pools(const VmStructs& structs) {
  const auto make_g1_pool = [&](std::string name, std::string_view field, std::string_view field_before_17) {
    const auto make_gauge = [&](std::string_view size_name) {
      return make_word_gauge(
          structs.resolve_path(std::format("{0} > G1CollectedHeap::_monitoring_support|G1CollectedHeap::_g1mm > "
                                           "G1MonitoringSupport::_{1}_{3}|G1MonitoringSupport::_{2}_{3}",
                                           kHeapPath, field, field_before_17, size_name)));
    };
    return make_pool(std::move(name), make_gauge("used"), make_gauge("committed"));
  };
  return {make_g1_pool("G1 Eden Space", "eden_space", "eden"),
          make_g1_pool("G1 Survivor Space", "survivor_space", "survivor"),
          make_g1_pool("G1 Old Gen", "old_gen", "old")};
}

// VMStructs lacks the two generations' used sizes, but they follow the total in memory. The sum check verifies that.
std::vector<HeapPool> find_generational_z_pools(const VmStructs& structs, const std::string& allocator) {
  uintptr_t total = structs.resolve_path(allocator + "ZPageAllocator::_used");
  if (const uintptr_t before = structs.resolve_path(allocator + "ZPageAllocator::_max_capacity");
      total == 0 && before != 0) {
    total = before + sizeof(size_t);
  }
  const Gauge young = make_word_gauge(total + sizeof(size_t));
  const Gauge old = make_word_gauge(total + 2 * sizeof(size_t));
  for (int attempt = 0; total != 0 && attempt < 100; ++attempt) {
    if (young() + old() == read_volatile<int64_t>(total)) {
      return {make_pool("ZGC Young Generation", young, {}), make_pool("ZGC Old Generation", old, {})};
    }
  }
  return {};
}

std::vector<HeapPool> find_z_pools(const Jvm& jvm) {
  const VmStructs& structs = jvm.structs;
  const auto get_allocator_path = [](char prefix) {
    return std::format("{0} > {1}CollectedHeap::_heap . {1}Heap::_page_allocator . ", kHeapPath, prefix);
  };
  if (jvm.has_generational_zgc()) return find_generational_z_pools(structs, get_allocator_path('Z'));
  // JDKs that have both modes spell the older one with an X.
  const char prefix = structs.find_offset("XHeap::_page_allocator") ? 'X' : 'Z';
  const std::string field = std::format("{}{}PageAllocator::", get_allocator_path(prefix), prefix);
  uintptr_t capacity = structs.resolve_path(field + "_capacity");
  if (capacity == 0) capacity = structs.resolve_path(field + "_physical . ZPhysicalMemoryManager::_capacity");
  return {make_pool("ZHeap", make_word_gauge(structs.resolve_path(field + "_used")), make_word_gauge(capacity))};
}

std::vector<HeapPool> find_shenandoah_pools(const VmStructs& structs) {
  const std::string field = std::format("{} > ShenandoahHeap::", kHeapPath);
  uintptr_t used = structs.resolve_path(field + "_used");
  if (used == 0) used = structs.resolve_path(field + "_global_generation > ShenandoahGeneration::_used");
  if (used == 0) used = structs.resolve_path(field + "_free_set > ShenandoahFreeSet::_total_global_used");
  return {make_pool("Shenandoah", make_word_gauge(used), make_word_gauge(structs.resolve_path(field + "_committed")))};
}

std::vector<HeapPool> find_pools(const Jvm& jvm, const PerfCounters& counters) {
  switch (jvm.get_collector()) {
    case v1::COLLECTOR_SERIAL:
    case v1::COLLECTOR_CMS:
      return find_serial_or_cms_pools(jvm.structs, counters, jvm.get_collector() == v1::COLLECTOR_CMS);
    case v1::COLLECTOR_PARALLEL:
      return find_parallel_pools(jvm.structs, counters);
    case v1::COLLECTOR_G1:
      return find_g1_pools(jvm.structs);
    case v1::COLLECTOR_ZGC:
      return find_z_pools(jvm);
    case v1::COLLECTOR_SHENANDOAH:
      return find_shenandoah_pools(jvm.structs);
    default:
      return {};
  }
}

}  // namespace

HeapPools::HeapPools(const Jvm& jvm, const PerfCounters& counters)
    : pools_(find_pools(jvm, counters)), max_bytes_(jvm.get_max_heap_bytes()) {}

bool HeapPools::is_complete() const {
  return !pools_.empty() && std::ranges::all_of(pools_, [](const HeapPool& pool) { return pool.used != nullptr; });
}

const HeapPool* HeapPools::find_pool(v1::PoolRole role) const {
  const auto found = std::ranges::find(pools_, role, &HeapPool::role);
  return found == pools_.end() ? nullptr : &*found;
}

int64_t HeapPools::read_used_bytes() const {
  int64_t used = 0;
  for (const HeapPool& heap_pool : pools_) used += heap_pool.used ? heap_pool.used() : 0;
  return used;
}

// Fragmentation can exhaust a heap that looks half empty. It counts as exhausted until its usage changes.
bool HeapPools::is_still_exhausted() const {
  const int64_t exhaustion_bytes = used_bytes_at_exhaustion_;
  return exhaustion_bytes > max_bytes_ / 3 && std::abs(read_used_bytes() - exhaustion_bytes) < max_bytes_ / 6;
}

// Collectors keep an empty survivor space or a reserve, so a heap is full below 100% usage.
bool HeapPools::has_ample_free_space() const { return !is_still_exhausted() && read_used_bytes() < max_bytes_ / 4 * 3; }

bool HeapPools::can_allocate() const {
  if (has_ample_free_space()) return true;
  if (is_still_exhausted()) return false;
  const HeapPool* eden = find_pool(v1::POOL_ROLE_EDEN);
  const bool has_eden = eden != nullptr && eden->used && eden->committed;
  return has_eden ? eden->committed() - eden->used() > static_cast<int64_t>(kMiB)
                  : read_used_bytes() < max_bytes_ / 8 * 7;
}

Gauge make_counter_gauge(const PerfCounters& counters, std::string_view name) {
  return make_word_gauge(reinterpret_cast<uintptr_t>(counters.find_number(name)));
}

v1::PoolRole get_pool_role(std::string_view name) {
  if (name.contains("Eden") || name.contains("Young")) return v1::POOL_ROLE_EDEN;
  if (name.contains("Survivor")) return v1::POOL_ROLE_SURVIVOR;
  if (name.contains("Metaspace")) return v1::POOL_ROLE_METASPACE;
  if (name.contains("Class Space")) return v1::POOL_ROLE_CLASS_SPACE;
  return name.contains("Code") ? v1::POOL_ROLE_CODE : v1::POOL_ROLE_OLD;
}

}  // namespace jvmwatch
