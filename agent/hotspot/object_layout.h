#pragma once

#include <cstdint>
#include <cstring>

#include "agent/hotspot/vm_structs.h"

namespace jvmwatch {

class ZgcHeap;

// A plain read, for memory that no other thread changes.
template <typename T>
T read_memory(uintptr_t address) {
  T value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof(T));
  return value;
}

// The layout of objects in this JVM's heap. Reading them is safe only at a safepoint, or in a child forked at one.
struct ObjectLayout {
  // Throws if a required VMStructs entry is missing.
  explicit ObjectLayout(const VmStructs& structs);

  // Required on ZGC before any reference is read. `heap` must outlive every copy of this object.
  void set_zgc_heap(const ZgcHeap& heap);

  bool is_in_heap(uintptr_t address) const { return address - heap_start < heap_bytes; }

  // Follows any forwarding pointer. Returns 0 if `pointer` is outside the heap.
  uintptr_t resolve_pointer(uintptr_t pointer) const {
    if (!is_in_heap(pointer)) return 0;
    if (!has_forwarding_pointers) return pointer;
    constexpr uintptr_t kForwarded = 3;
    const auto mark = read_memory<uintptr_t>(pointer);
    return (mark & kForwarded) == kForwarded && is_in_heap(mark - kForwarded) ? mark - kForwarded : pointer;
  }

  // `word` is an uncompressed reference.
  uintptr_t load_pointer(uintptr_t word) const {
    if (zgc_heap != nullptr) [[unlikely]] {
      return load_zgc_pointer(word);
    }
    return resolve_pointer(word);
  }
  uintptr_t load_zgc_pointer(uintptr_t word) const;

  uintptr_t decode_oop(uint32_t narrow) const { return narrow == 0 ? 0 : oop_base + (uintptr_t{narrow} << oop_shift); }

  uintptr_t read_reference(uintptr_t field) const {
    return reference_bytes == 4 ? resolve_pointer(decode_oop(read_memory<uint32_t>(field)))
                                : load_pointer(read_memory<uintptr_t>(field));
  }

  // `handle` is a JNI local reference, or one of the JVM's own handles.
  uintptr_t resolve_handle(uintptr_t handle) const {
    return handle == 0 ? 0 : load_pointer(read_memory<uintptr_t>(handle));
  }

  uintptr_t get_klass(uintptr_t object) const {
    if (compact_shift != 0) return klass_base + (read_memory<uintptr_t>(object) >> compact_shift << klass_shift);
    if (!has_narrow_klass) return read_memory<uintptr_t>(object + 8);
    return klass_base + (uintptr_t{read_memory<uint32_t>(object + 8)} << klass_shift);
  }

  uint32_t get_array_length(uintptr_t array) const { return read_memory<uint32_t>(array + length_offset); }
  uint64_t align_size(uint64_t bytes) const { return (bytes + alignment - 1) & ~(alignment - 1); }

  // `mirror` is an instance of java.lang.Class. A primitive type has no Klass.
  uintptr_t get_mirror_klass(uintptr_t mirror) const { return read_memory<uintptr_t>(mirror + mirror_klass_offset); }
  uint64_t get_mirror_bytes(uintptr_t mirror) const {
    return uint64_t{read_memory<uint32_t>(mirror + mirror_size_offset)} * 8;
  }

  uintptr_t heap_start = 0;
  uint64_t heap_bytes = 0;
  uint64_t alignment = 8;
  uint32_t reference_bytes = 8;
  bool has_forwarding_pointers = false;  // Shenandoah: a pointer may be to an old copy, whose header points to the new
  const ZgcHeap* zgc_heap = nullptr;
  uintptr_t oop_base = 0;
  int oop_shift = 0;
  bool has_narrow_klass = false;
  uintptr_t klass_base = 0;
  int klass_shift = 0;
  int compact_shift = 0;  // With compact headers, the bit position of the class pointer in the mark word
  uint32_t length_offset = 0;
  uint32_t mirror_klass_offset = 0;
  uint32_t mirror_size_offset = 0;
};

}  // namespace jvmwatch
