#pragma once

#include "agent/hotspot/class_metadata.h"
#include "agent/hotspot/jvm.h"
#include "jvmwatch/v1/allocations.pb.h"

namespace jvmwatch {

struct BytecodeLocation {
  uintptr_t method;  // HotSpot's Method
  int index;         // Negative if unknown

  auto operator<=>(const BytecodeLocation&) const = default;
};

// Reads HotSpot's Method structures. Safe only at a safepoint, or for a method on the calling thread's own stack.
class MethodMetadata {
 public:
  // In modified UTF-8, and valid while the method's class is loaded.
  struct Names {
    std::string_view internal_class_name, method, file;
    bool is_native = false;

    bool operator==(const Names&) const = default;
  };

  // Throws if a required VMStructs entry is missing.
  MethodMetadata(const Jvm& jvm, const ClassMetadata& classes);

  // The index of the bytecode at `address` in `method`, or -1.
  int find_bytecode_index(uintptr_t method, uintptr_t address) const;
  size_t get_local_count(uintptr_t method) const {
    return read_memory<uint16_t>(get_const_method(method) + local_count_);
  }

  Names read_names(uintptr_t method) const;
  int find_line_number(BytecodeLocation location) const;  // 0 if unknown

  static v1::StackFrame make_frame(const Names& names, int line);
  v1::StackFrame describe_frame(BytecodeLocation location) const {
    return make_frame(read_names(location.method), find_line_number(location));
  }

 private:
  uintptr_t get_const_method(uintptr_t method) const { return read_memory<uintptr_t>(method + const_method_); }

  const ClassMetadata& classes_;
  const bool excludes_zero_byte_, is_source_file_in_pool_;
  const size_t const_method_, access_flags_, header_bytes_, code_bytes_, flags_, local_count_, name_, pool_, holder_,
      source_file_;
};

}  // namespace jvmwatch
