#include "agent/hotspot/zgc_heap.h"

#include <sys/mman.h>

#include <bit>

#include "agent/hotspot/object_layout.h"
#include "base/error.h"
#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

// The unit of ZGC's tables. A page has one or more granules.
constexpr int kGranuleShift = 21;
constexpr uint64_t kGranuleBytes = uint64_t{1} << kGranuleShift;
constexpr uint64_t kCopyAlignment = 4096;

// With generations, the color is in the low 16 bits of a pointer. One of four bits gives its remapping state.
constexpr uintptr_t kColorMask = 0xFFFF;
constexpr uintptr_t kRememberedBits = 0x30;
constexpr int kRemapShift = 12;
enum ZgcGeneration : uint8_t { kYoungGeneration, kOldGeneration };

#ifdef __aarch64__
uint32_t get_remap_bits(uintptr_t pointer) { return ~pointer >> kRemapShift & 0xF; }
int get_address_shift(uint32_t /*remap_bits*/) { return 16; }
#else
uint32_t get_remap_bits(uintptr_t pointer) { return pointer >> kRemapShift & 0xF; }
int get_address_shift(uint32_t remap_bits) { return kRemapShift + std::bit_width(remap_bits); }
#endif

// Thomas Wang's 32-bit integer hash, by which ZGC places forwarding entries.
uint32_t hash_object_index(uint32_t index) {
  index = index * 32767 - 1;
  index = (index ^ index >> 12) * 5;
  index = (index ^ index >> 4) * 2057;
  return index ^ index >> 16;
}

uint64_t align_for_copy(uint64_t bytes) { return (bytes + kCopyAlignment - 1) & ~(kCopyAlignment - 1); }

// Maps the pages with one call instead of many faults. Has no effect before Linux 5.14.
void populate_page_tables(uintptr_t address, uint64_t bytes) {
  constexpr int kPopulateRead = 22;
  madvise(reinterpret_cast<void*>(address), bytes, kPopulateRead);
}

struct GranuleMap {
  uint64_t length;
  uintptr_t entries;
};

// VMStructs lacks the generations, which are members of the heap. Each starts with its id, the `signature` of pointers
// to the allocator and to the page table, and its forwarding table.
std::array<GranuleMap, 2> find_generation_tables(AddressRange heap, const std::array<uintptr_t, 2>& signature) {
  std::array<GranuleMap, 2> tables{};
  int match_count = 0;
  for (uintptr_t word = heap.start + 8; word + sizeof signature + sizeof(GranuleMap) <= heap.end; word += 8) {
    const auto id = read_memory<uint8_t>(word - 8);
    if (read_memory<std::array<uintptr_t, 2>>(word) != signature || id >= tables.size()) continue;
    ++match_count;
    tables[id] = read_memory<GranuleMap>(word + sizeof signature);
  }
  if (match_count != 2 || tables[0].length == 0 || tables[0].length != tables[1].length)
    throw_error("ZGC's forwarding tables were not found in this JVM ({} candidates)", match_count);
  return tables;
}

}  // namespace

ZgcStructs::ZgcStructs(const Jvm& jvm) : is_generational(jvm.has_generational_zgc()) {
  if (jvm.version < 21) throw_error("ZGC's heap cannot be copied before JDK 21");
  const VmStructs& structs = jvm.structs;
  // JDKs that have both modes spell the older one with an X.
  const auto expand = [&](std::string text) {
    std::ranges::replace(text, '#', is_generational ? 'Z' : 'X');
    return text;
  };
  const auto get_address = [&](const std::string& path) {
    const uintptr_t address = structs.resolve_path(expand(path));
    if (address == 0) throw_error("VMStructs has no entry for {}", expand(path));
    return address;
  };
  const auto get_global_address = [&](const std::string& name) {
    return read_memory<uintptr_t>(get_address("#GlobalsForVMStructs::_instance_p > #GlobalsForVMStructs::_#" + name));
  };
  const auto get_offset = [&](const char* field) { return structs.get_offset(expand(field)); };

  const std::string heap_path = "Universe::_collectedHeap > #CollectedHeap::_heap";
  const uintptr_t table = get_address(heap_path + " . #Heap::_page_table");
  offset_mask = read_memory<uint64_t>(get_global_address("AddressOffsetMask"));
  granule_count = read_memory<uint64_t>(table);
  page_table = read_memory<uintptr_t>(table + get_offset("#GranuleMapForPageTable::_map"));
  if (granule_count == 0 || granule_count - 1 > offset_mask >> kGranuleShift ||
      structs.get_constant(expand("#GranuleSizeShift")) != kGranuleShift) {
    throw_error("unexpected layout of ZGC's page table ({} granules)", granule_count);
  }
  if (is_generational) {
    const uintptr_t heap = get_address(heap_path);
    const auto [young, old] = find_generation_tables({heap, heap + structs.get_type_size("ZHeap")},
                                                     {get_address(heap_path + " . ZHeap::_page_allocator"), table});
    forwarding_tables = {young.entries, old.entries};
    granule_count = std::min(granule_count, young.length);  // The page table may be padded
    good_color_address = get_global_address("PointerStoreGoodMask");
  } else {
    forwarding_tables.fill(read_memory<uintptr_t>(
        get_address(heap_path + " . XHeap::_forwarding_table . XGranuleMapForForwarding::_map")));
    good_color_address = get_global_address("AddressGoodMask");
    phase_address = get_global_address("GlobalPhase");
    relocate_phase = structs.get_constant("XPhaseRelocate");
    remapped_color = read_memory<uintptr_t>(get_global_address("AddressMetadataFinalizable")) >> 1;
  }
  page_top = get_offset("#Page::_top");
  forwarding_start = get_offset("#Forwarding::_virtual") + get_offset("#VirtualMemory::_start");
  forwarding_shift = get_offset("#Forwarding::_object_alignment_shift");
  forwarding_length = get_offset("#Forwarding::_entries") + get_offset("#AttachedArrayForForwarding::_length");
  forwarding_references =
      is_generational ? structs.find_offset("ZForwarding::_ref_count") : get_offset("XForwarding::_ref_count");
  forwarding_bytes = structs.get_type_size(expand("#Forwarding"));
}

ZgcHeap::ZgcHeap(const ZgcStructs& structs)
    : structs_(structs),
      good_color_(read_memory<uintptr_t>(structs.good_color_address)),
      granules_(Buffer<Granule>::create_sparse(structs.granule_count)) {
  const uintptr_t base = structs.is_generational ? structs.offset_mask + 1 : good_color_;
  for (uint64_t index = 0; index < structs.granule_count; ++index) {
    const auto page = read_memory<uintptr_t>(structs.page_table + 8 * index);
    const uint64_t start = index << kGranuleShift, top = page == 0 ? 0 : read_memory<uint64_t>(page + structs.page_top);
    if (top <= start) continue;
    granules_[index] = {base + start, std::min(top - start, kGranuleBytes)};
    used_bytes_ += align_for_copy(granules_[index].used_bytes);
    used_granules_.push(index);
    range_ = {granules_[used_granules_[0]].address, base + start + kGranuleBytes};
  }
}

bool ZgcHeap::is_relocating() const {
  if (structs_.is_generational || read_memory<uint32_t>(structs_.phase_address) != structs_.relocate_phase)
    return false;
  const std::span forwardings(reinterpret_cast<const uintptr_t*>(structs_.forwarding_tables[kOldGeneration]),
                              structs_.granule_count);
  return std::ranges::any_of(forwardings, [&](uintptr_t forwarding) {
    return forwarding != 0 && read_memory<int32_t>(forwarding + *structs_.forwarding_references) != 0;
  });
}

// Only the last granule of a page is partly used, so each page stays contiguous.
void ZgcHeap::copy_pages(uintptr_t destination, const Workers& workers) {
  Buffer<uintptr_t> sources;
  is_copied_ = true;
  range_ = {destination, destination};
  for (const uint64_t index : used_granules_) {
    sources.push(std::exchange(granules_[index].address, range_.end));
    range_.end += align_for_copy(granules_[index].used_bytes);
  }
  std::atomic<size_t> next_index = 0;
  workers.run_parallel([&](unsigned) {
    for (size_t i = next_index++; i < sources.size(); i = next_index++) {
      const auto [address, bytes] = granules_[used_granules_[i]];
      populate_page_tables(sources[i], bytes);
      populate_page_tables(address, bytes);
      std::memcpy(reinterpret_cast<void*>(address), reinterpret_cast<const void*>(sources[i]), bytes);
    }
  });
}

// Without generations the heap is mapped three times, at 1, 2 and 4 times the size of its address space.
void ZgcHeap::detach_shared_pages() const {
  const uintptr_t base = structs_.offset_mask + 1;
  for (const std::string maps = read_file("/proc/self/maps"); const std::string_view line : split(maps, '\n')) {
    const uintptr_t start = parse_leading_number(line, 16), view = start & ~structs_.offset_mask;
    const bool is_heap = view == base || (!structs_.is_generational && (view == 2 * base || view == 4 * base));
    if (!is_heap || !line.contains(" rw-s ") || !line.contains(" (deleted)") || line.contains("/dev/zero")) continue;
    const size_t bytes = parse_leading_number(line.substr(line.find('-') + 1), 16) - start;
    if (is_copied_) {
      munmap(reinterpret_cast<void*>(start), bytes);
    } else {
      mprotect(reinterpret_cast<void*>(start), bytes, PROT_READ);
    }
  }
}

uintptr_t ZgcHeap::find_forwarding(size_t generation, uint64_t offset) const {
  const uint64_t index = offset >> kGranuleShift;
  return index < structs_.granule_count ? read_memory<uintptr_t>(structs_.forwarding_tables[generation] + 8 * index)
                                        : 0;
}

// An open-addressing table follows the forwarding. From the low end, an entry has a bit that marks it as used, 45 bits
// for the new offset, and the object's index in its old page.
uintptr_t ZgcHeap::follow_forwarding(uintptr_t forwarding, uint64_t offset) const {
  constexpr int kIndexShift = 46;
  if (forwarding == 0) return translate_offset(offset);
  const uint64_t object_index = (offset - read_memory<uint64_t>(forwarding + structs_.forwarding_start)) >>
                                read_memory<uint64_t>(forwarding + structs_.forwarding_shift);
  const auto length = read_memory<uint64_t>(forwarding + structs_.forwarding_length);
  for (uint64_t probe = hash_object_index(object_index), end = probe + length; probe < end; ++probe) {
    const auto entry = read_memory<uint64_t>(forwarding + structs_.forwarding_bytes + 8 * (probe & (length - 1)));
    if ((entry & 1) == 0) break;
    if (entry >> kIndexShift == object_index) return translate_offset((entry & (get_bit_mask(kIndexShift) - 1)) >> 1);
  }
  // The object has not moved yet, unless its page has been released.
  const auto references = structs_.forwarding_references;
  return !references || read_memory<int32_t>(forwarding + *references) > 0 ? translate_offset(offset) : 0;
}

uintptr_t ZgcHeap::translate_offset(uint64_t offset) const {
  const uint64_t index = offset >> kGranuleShift, position = offset & (kGranuleBytes - 1);
  const bool is_used = index < structs_.granule_count && position < granules_[index].used_bytes;
  return is_used && position % 8 == 0 ? granules_[index].address + position : 0;
}

uintptr_t ZgcHeap::try_load_pointer(uintptr_t word) const {
  if (!structs_.is_generational) {
    const uint64_t offset = word & structs_.offset_mask, color = word - offset;
    if (color == 0 || color >= 4 * structs_.remapped_color) return 0;
    const bool is_remapped = (color & (good_color_ | structs_.remapped_color)) != 0;
    return follow_forwarding(is_remapped ? 0 : find_forwarding(kOldGeneration, offset), offset);
  }
  if (is_uncolored(word)) return translate_offset(word & structs_.offset_mask);
  const uint32_t remap_bits = get_remap_bits(word);
  const uintptr_t address = word >> get_address_shift(remap_bits);
  if (!std::has_single_bit(remap_bits) || !is_uncolored(address)) return 0;
  const uint64_t offset = address & structs_.offset_mask;
  // Bit 0 is set if the young generation has relocated since the pointer was written, and bit 1 for the old one.
  const int stale_bits = std::countr_zero(remap_bits) ^ std::countr_zero(get_remap_bits(good_color_));
  const bool is_stale_in_old = (stale_bits & 2) != 0;
  const bool is_old_to_old = is_stale_in_old && (word & kRememberedBits) == kRememberedBits;
  uintptr_t forwarding = (stale_bits & 1) != 0 && !is_old_to_old ? find_forwarding(kYoungGeneration, offset) : 0;
  if (forwarding == 0 && is_stale_in_old) forwarding = find_forwarding(kOldGeneration, offset);
  return follow_forwarding(forwarding, offset);
}

uintptr_t ZgcHeap::load_pointer(uintptr_t word) const {
  if (word <= kColorMask) return 0;  // With generations, null has a color too
  const uintptr_t object = try_load_pointer(word);
  if (object == 0) record_inconsistency();
  return object;
}

uintptr_t ZgcHeap::try_load_chunk_pointer(uintptr_t word, uintptr_t chunk_color) const {
  if (structs_.is_generational && is_uncolored(word)) {
    if (chunk_color == 0 || word % 8 != 0) return 0;
    word = word << get_address_shift(get_remap_bits(chunk_color)) | chunk_color;
  }
  const uintptr_t object = try_load_pointer(word);
  if (object != 0 && !has_ambiguous_roots_) has_ambiguous_roots_ = true;
  return object;
}

// A stale slot in a stack chunk can lead to a dead object, whose pointers are no longer maintained.
bool ZgcHeap::is_consistent(uint64_t object_count) const {
  constexpr uint64_t kMinObjectsPerStalePointer = 1000;
  return inconsistency_count_ <= (has_ambiguous_roots_ ? object_count / kMinObjectsPerStalePointer : 0);
}

}  // namespace jvmwatch
