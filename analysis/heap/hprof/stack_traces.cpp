#include "analysis/heap/hprof/stack_traces.h"

#include <map>

#include "base/text.h"

namespace jvmwatch::heap {

void StackTraces::resolve_frames(ClassTable& classes, const NameTable& names, Dump& dump) {
  constexpr int32_t kNativeMethodLine = -3;
  constexpr size_t kMaxFrameNameBytes = 256;
  const auto read_name = [&](uint64_t id) {
    return truncate_utf8(to_valid_utf8(classes.get_string(id)), kMaxFrameNameBytes);
  };
  DumpedStacks& stacks = dump.stacks;
  std::map<Frame, uint32_t> indexes;
  for (const auto& [serial, frame_ids] : traces) {
    for (const uint64_t id : frame_ids) {
      const Frame frame = frames[id];
      const auto [entry, is_new] = indexes.try_emplace(frame, stacks.frames.size());
      stacks.traces[serial].push_back(entry->second);
      if (!is_new) continue;
      v1::StackFrame& resolved = stacks.frames.emplace_back();
      resolved.set_class_name(truncate_utf8(names.get_type_name(classes.get_type(class_by_serial[frame.class_serial])),
                                            kMaxFrameNameBytes));
      resolved.set_method(read_name(frame.method_name));
      if (frame.line > 0) resolved.set_file(read_name(frame.file_name));
      resolved.set_line(std::max(frame.line, 0));
      resolved.set_native(frame.line == kNativeMethodLine);
    }
  }
  for (const size_t index : frame_roots) {
    DumpedRoot& root = dump.roots[index];
    const std::vector<uint32_t>& trace = stacks.traces[trace_by_thread[root.thread]];
    if (root.depth < trace.size()) root.name = format_method_name(stacks.frames[trace[root.depth]]);
  }
  stacks.trace_by_thread = std::move(trace_by_thread);
}

}  // namespace jvmwatch::heap
