#include "agent/hotspot/method_metadata.h"

#include "agent/hotspot/compressed_stream.h"
#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {

MethodMetadata::MethodMetadata(const Jvm& jvm, const ClassMetadata& classes)
    : classes_(classes),
      excludes_zero_byte_(jvm.version >= 20),
      is_source_file_in_pool_(jvm.structs.find_offset("ConstantPool::_source_file_name_index").has_value()),
      const_method_(jvm.structs.get_offset("Method::_constMethod")),
      access_flags_(jvm.structs.get_offset("Method::_access_flags")),
      header_bytes_(jvm.structs.get_type_size("ConstMethod")),
      code_bytes_(jvm.structs.get_offset("ConstMethod::_code_size")),
      flags_(jvm.structs.get_offset("ConstMethod::_flags._flags|ConstMethod::_flags")),
      local_count_(jvm.structs.get_offset("ConstMethod::_max_locals")),
      name_(jvm.structs.get_offset("ConstMethod::_name_index")),
      pool_(jvm.structs.get_offset("ConstMethod::_constants")),
      holder_(jvm.structs.get_offset("ConstantPool::_pool_holder")),
      source_file_(
          jvm.structs.get_offset("ConstantPool::_source_file_name_index|InstanceKlass::_source_file_name_index")) {}

// The bytecodes follow the ConstMethod.
int MethodMetadata::find_bytecode_index(uintptr_t method, uintptr_t address) const {
  const uintptr_t const_method = get_const_method(method), index = address - const_method - header_bytes_;
  return index < read_memory<uint16_t>(const_method + code_bytes_) ? static_cast<int>(index) : -1;
}

// The table follows the bytecodes. An entry is a pair of deltas: in one byte, or in two integers after 0xFF.
int MethodMetadata::find_line_number(BytecodeLocation location) const {
  constexpr uint8_t kHasLineNumberTable = 1;
  const uintptr_t const_method = get_const_method(location.method);
  if ((read_memory<uint8_t>(const_method + flags_) & kHasLineNumberTable) == 0) return 0;
  CompressedStream table{const_method + header_bytes_ + read_memory<uint16_t>(const_method + code_bytes_),
                         excludes_zero_byte_};
  int index = 0, line = 0, nearest_index = -1, nearest_line = 0;
  while (const uint8_t deltas = table.read_byte()) {
    index += deltas == 0xFF ? table.read_signed() : deltas >> 3;
    line += deltas == 0xFF ? table.read_signed() : deltas & 7;
    if (index > location.index || index <= nearest_index) continue;
    nearest_index = index;
    nearest_line = line;
  }
  return nearest_line;
}

MethodMetadata::Names MethodMetadata::read_names(uintptr_t method) const {
  constexpr uint16_t kAccessNative = 0x100;
  const uintptr_t const_method = get_const_method(method);
  const auto pool = read_memory<uintptr_t>(const_method + pool_), klass = read_memory<uintptr_t>(pool + holder_);
  const auto read_name = [&](uintptr_t index_field) {
    const auto index = read_memory<uint16_t>(index_field);
    return index == 0 ? std::string_view() : classes_.read_pool_symbol(pool, index);
  };
  return {.internal_class_name = classes_.get_internal_name(klass),
          .method = read_name(const_method + name_),
          .file = read_name((is_source_file_in_pool_ ? pool : klass) + source_file_),
          .is_native = (read_memory<uint16_t>(method + access_flags_) & kAccessNative) != 0};
}

v1::StackFrame MethodMetadata::make_frame(const Names& names, int line) {
  constexpr size_t kMaxNameBytes = 256;
  v1::StackFrame frame;
  frame.set_class_name(truncate_utf8(to_java_class_name(names.internal_class_name), kMaxNameBytes));
  frame.set_method(truncate_utf8(to_valid_utf8(names.method), kMaxNameBytes));
  frame.set_file(truncate_utf8(to_valid_utf8(names.file), kMaxNameBytes));
  frame.set_native(names.is_native);
  frame.set_line(line);
  return frame;
}

}  // namespace jvmwatch
