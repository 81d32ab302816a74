#include "agent/hotspot/object_layout.h"

#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/zgc_heap.h"
#include "base/error.h"

namespace jvmwatch {

ObjectLayout::ObjectLayout(const VmStructs& structs) {
  const auto get_address = [&](std::string_view path) {
    const uintptr_t address = structs.resolve_path(path);
    if (address == 0) throw_error("VMStructs has no entry for {}", path);
    return address;
  };
  const AddressRange heap = find_reserved_heap(structs);
  if (heap.start == heap.end && !structs.is_flag_enabled("UseZGC"))
    throw_error("VMStructs has no entry for CollectedHeap::_reserved");
  heap_start = heap.start;
  heap_bytes = heap.end - heap.start;
  alignment = structs.read_flag<int32_t>("ObjectAlignmentInBytes").value_or(8);
  has_forwarding_pointers = structs.is_flag_enabled("UseShenandoahGC");

  if (structs.is_flag_enabled("UseCompressedOops")) {
    reference_bytes = 4;
    oop_base = read_volatile<uintptr_t>(
        get_address("CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base"));
    oop_shift = read_volatile<int>(
        get_address("CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift"));
  }
  has_narrow_klass = structs.read_flag<bool>("UseCompressedClassPointers").value_or(true);  // Removed in JDK 27
  if (has_narrow_klass) {
    klass_base = read_volatile<uintptr_t>(get_address(
        "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|Universe::_narrow_klass._base"));
    klass_shift = read_volatile<int>(
        get_address("CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|Universe::_"
                    "narrow_klass._shift"));
  }
  if (structs.is_flag_enabled("UseCompactObjectHeaders")) {
    compact_shift = structs.find_constant("markWord::klass_shift").value_or(0);
    if (compact_shift == 0) throw_error("VMStructs has no entry for markWord::klass_shift");
  }
  length_offset = compact_shift != 0 ? 8 : has_narrow_klass ? 12 : 16;
  mirror_klass_offset = read_volatile<int>(get_address("java_lang_Class::_klass_offset"));
  mirror_size_offset = read_volatile<int>(get_address("java_lang_Class::_oop_size_offset"));
}

void ObjectLayout::set_zgc_heap(const ZgcHeap& heap) {
  zgc_heap = &heap;
  heap_start = heap.get_range().start;
  heap_bytes = heap.get_range().end - heap_start;
}

uintptr_t ObjectLayout::load_zgc_pointer(uintptr_t word) const { return zgc_heap->load_pointer(word); }

}  // namespace jvmwatch
