#pragma once

#include <unordered_map>

#include "analysis/heap/hprof/class_table.h"

namespace jvmwatch::heap {

// The stack traces of a dump during parsing. Their records may be in any order, so they are resolved at the end.
struct StackTraces {
  struct Frame {
    uint64_t method_name;
    uint64_t file_name;
    uint32_t class_serial;
    int32_t line;  // Negative if unknown or native

    auto operator<=>(const Frame&) const = default;
  };

  // Fills Dump::stacks, and sets the name of each root in `frame_roots` to the method of its frame.
  void resolve_frames(ClassTable& classes, const NameTable& names, Dump& dump);

  std::unordered_map<uint32_t, uint64_t> class_by_serial;
  std::unordered_map<uint64_t, Frame> frames;
  std::unordered_map<uint32_t, std::vector<uint64_t>> traces;
  std::unordered_map<uint32_t, uint32_t> trace_by_thread;
  std::vector<size_t> frame_roots;  // Indexes into Dump::roots
};

}  // namespace jvmwatch::heap
