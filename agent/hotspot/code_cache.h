#pragma once

#include <functional>
#include <vector>

#include "agent/hotspot/method_metadata.h"

namespace jvmwatch {

// Reads HotSpot's code blobs and the debug information of compiled methods. Safe only at a safepoint, or
// for the code on the calling thread's own stack.
class CodeCache {
 public:
  enum class BlobKind { kInterpreter, kCompiledMethod, kNativeWrapper, kStub };

  // Throws if a required VMStructs entry is missing.
  explicit CodeCache(const Jvm& jvm);

  uintptr_t find_blob(uintptr_t pc) const;  // 0 if `pc` is not generated code
  BlobKind get_kind(uintptr_t blob) const;
  size_t get_frame_bytes(uintptr_t blob) const {
    return std::max(read_memory<int32_t>(blob + frame_words_), 0) * sizeof(void*);
  }

  // The methods in the frame at `sp`, innermost first. `blob` is a compiled method or a native wrapper.
  std::vector<BytecodeLocation> read_scopes(uintptr_t blob, uintptr_t pc, uintptr_t sp) const;

  // The same without allocating. Stops when `visit` returns false.
  void visit_scopes(uintptr_t blob, uintptr_t pc, uintptr_t sp,
                    const std::function<bool(BytecodeLocation)>& visit) const;

 private:
  struct Heap {
    uintptr_t start, segment_map;
    uintptr_t end_field;  // The address of the end, which grows
    int segment_shift;
  };

  // A part of a blob: a pointer field, or else the blob itself, plus an optional 32-bit offset field.
  struct Section {
    std::optional<size_t> base, offset;

    uintptr_t locate(uintptr_t blob) const {
      return (base ? read_memory<uintptr_t>(blob + *base) : blob) + (offset ? read_memory<int32_t>(blob + *offset) : 0);
    }
  };

  void add_heap(const VmStructs& structs, uintptr_t heap);
  int32_t find_scope_offset(uintptr_t blob, uintptr_t pc) const;

  const bool excludes_zero_byte_;
  const size_t block_header_bytes_, name_, frame_words_, method_, original_pc_;
  const size_t descriptor_bytes_, descriptor_pc_, descriptor_scope_;
  Section code_, descriptors_, scopes_, metadata_;
  std::vector<Heap> heaps_;
};

}  // namespace jvmwatch
