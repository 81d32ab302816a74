#include "agent/hotspot/code_cache.h"

#include "agent/hotspot/compressed_stream.h"

namespace jvmwatch {

CodeCache::CodeCache(const Jvm& jvm)
    : excludes_zero_byte_(jvm.version >= 20),
      block_header_bytes_(jvm.structs.get_type_size("HeapBlock")),
      name_(jvm.structs.get_offset("CodeBlob::_name")),
      frame_words_(jvm.structs.get_offset("CodeBlob::_frame_size")),
      method_(jvm.structs.get_offset("nmethod::_method|CompiledMethod::_method")),
      original_pc_(jvm.structs.get_offset("nmethod::_orig_pc_offset")),
      descriptor_bytes_(jvm.structs.get_type_size("PcDesc")),
      descriptor_pc_(jvm.structs.get_offset("PcDesc::_pc_offset")),
      descriptor_scope_(jvm.structs.get_offset("PcDesc::_scope_decode_offset")) {
  const VmStructs& structs = jvm.structs;
  const auto find_section = [&](std::string_view pointer_field, std::optional<size_t> base,
                                std::string_view offset_field) {
    const auto pointer = structs.find_offset(pointer_field);
    return pointer ? Section{pointer} : Section{base, structs.get_offset(offset_field)};
  };
  // JDK 23 moves the debug information out of the blob, and JDK 25 the metadata.
  const auto immutable_data = structs.find_offset("nmethod::_immutable_data");
  const auto mutable_data = structs.find_offset("CodeBlob::_mutable_data");
  code_ = find_section("CodeBlob::_code_begin", {}, "CodeBlob::_code_offset");
  scopes_ = find_section("CompiledMethod::_scopes_data_begin", immutable_data, "nmethod::_scopes_data_offset");
  descriptors_ = {immutable_data, structs.get_offset("nmethod::_scopes_pcs_offset")};
  if (mutable_data || !immutable_data) {
    metadata_ = {mutable_data,
                 structs.get_offset(mutable_data ? "CodeBlob::_relocation_size" : "nmethod::_metadata_offset")};
  }

  if (const uintptr_t heap = structs.find_address("CodeCache::_heap")) add_heap(structs, read_memory<uintptr_t>(heap));
  const uintptr_t length =
      structs.resolve_path("CodeCache::_heaps > GrowableArrayBase::_len|GenericGrowableArray::_len");
  const uintptr_t data = structs.resolve_path("CodeCache::_heaps > GrowableArray<int>::_data");
  for (int i = 0; length != 0 && data != 0 && i < read_memory<int32_t>(length); ++i) {
    add_heap(structs, read_memory<const uintptr_t*>(data)[i]);
  }
}

void CodeCache::add_heap(const VmStructs& structs, uintptr_t heap) {
  const auto locate_bound = [&](std::string_view space, std::string_view bound) {
    return heap + structs.get_offset(space) + structs.get_offset(bound);
  };
  heaps_.push_back({.start = read_memory<uintptr_t>(locate_bound("CodeHeap::_memory", "VirtualSpace::_low")),
                    .segment_map = read_memory<uintptr_t>(locate_bound("CodeHeap::_segmap", "VirtualSpace::_low")),
                    .end_field = locate_bound("CodeHeap::_memory", "VirtualSpace::_high"),
                    .segment_shift = read_memory<int32_t>(heap + structs.get_offset("CodeHeap::_log2_segment_size"))});
}

// Each byte of the segment map is a number of segments to go back; 0 marks the start of a block.
uintptr_t CodeCache::find_blob(uintptr_t pc) const {
  constexpr uint8_t kFreeSegment = 0xFF;
  for (const Heap& heap : heaps_) {
    if (pc < heap.start || pc >= read_volatile<uintptr_t>(heap.end_field)) continue;
    size_t segment = (pc - heap.start) >> heap.segment_shift;
    while (const auto distance = read_memory<uint8_t>(heap.segment_map + segment)) {
      if (distance == kFreeSegment) return 0;
      segment -= distance;
    }
    return heap.start + (segment << heap.segment_shift) + block_header_bytes_;
  }
  return 0;
}

CodeCache::BlobKind CodeCache::get_kind(uintptr_t blob) const {
  const std::string_view name = read_memory<const char*>(blob + name_);
  if (name == "nmethod") return BlobKind::kCompiledMethod;
  if (name == "native nmethod") return BlobKind::kNativeWrapper;
  return name == "Interpreter" ? BlobKind::kInterpreter : BlobKind::kStub;
}

// Returns 0 if no scope is recorded for `pc`. The descriptors are sorted, and the last has an offset past the code.
int32_t CodeCache::find_scope_offset(uintptr_t blob, uintptr_t pc) const {
  if (find_blob(pc) != blob) return 0;
  const auto pc_offset = static_cast<int32_t>(pc - code_.locate(blob));
  uintptr_t descriptor = descriptors_.locate(blob);
  while (read_memory<int32_t>(descriptor + descriptor_pc_) < pc_offset) descriptor += descriptor_bytes_;
  return read_memory<int32_t>(descriptor + descriptor_pc_) == pc_offset
             ? read_memory<int32_t>(descriptor + descriptor_scope_)
             : 0;
}

std::vector<BytecodeLocation> CodeCache::read_scopes(uintptr_t blob, uintptr_t pc, uintptr_t sp) const {
  std::vector<BytecodeLocation> scopes;
  visit_scopes(blob, pc, sp, [&](BytecodeLocation location) {
    scopes.push_back(location);
    return true;
  });
  return scopes;
}

void CodeCache::visit_scopes(uintptr_t blob, uintptr_t pc, uintptr_t sp,
                             const std::function<bool(BytecodeLocation)>& visit) const {
  int32_t offset = 0;
  if (metadata_.offset && get_kind(blob) == BlobKind::kCompiledMethod) {
    offset = find_scope_offset(blob, pc);
    // A frame that is marked for deoptimization has its real return address in a stack slot.
    if (offset == 0)
      offset = find_scope_offset(blob, read_memory<uintptr_t>(sp + read_memory<int32_t>(blob + original_pc_)));
  }
  if (offset == 0) visit({read_memory<uintptr_t>(blob + method_), -1});
  while (offset != 0) {
    // A scope starts with its caller's offset, its method's number from 1, and its bytecode index plus 1.
    CompressedStream scope{scopes_.locate(blob) + offset, excludes_zero_byte_};
    offset = static_cast<int32_t>(scope.read_unsigned());
    const auto method = read_memory<uintptr_t>(metadata_.locate(blob) + (scope.read_unsigned() - 1) * sizeof(void*));
    if (!visit({method, std::max(static_cast<int>(scope.read_unsigned()) - 1, 0)})) return;
  }
}

}  // namespace jvmwatch
