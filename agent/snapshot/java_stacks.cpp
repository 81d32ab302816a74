#include "agent/snapshot/java_stacks.h"

#include <ranges>

#include "agent/hotspot/code_sources.h"

namespace jvmwatch {

JavaStacks::JavaStacks(const Jvm& jvm, const HeapLayout& layout)
    : methods_(jvm, layout.classes), thread_list_(jvm, layout), walker_(jvm, methods_) {
  for (const JavaThreadList::Thread& thread : thread_list_.read_threads()) {
    if (thread.object == 0) continue;
    stacks_.push_back({thread, thread_list_.read_name(thread.mounted_object), walker_.read_frames(thread)});
  }
  if (!stacks_.empty()) origins_ = read_class_origins(jvm.structs, layout, thread_list_, stacks_[0].thread.object);
}

v1::StackFrame JavaStacks::describe_frame(BytecodeLocation location) const {
  v1::StackFrame frame = methods_.describe_frame(location);
  frame.set_origin(origins_.get_origin(frame.class_name()));
  return frame;
}

Frames JavaStacks::describe_frames(std::span<const BytecodeLocation> locations) const {
  Frames frames;
  for (const BytecodeLocation location : locations) *frames.Add() = describe_frame(location);
  return frames;
}

// The stack arguments of the outermost frame follow it. JDK 23 replaces their size with the frames' end.
std::vector<StackWalker::Frame> JavaStacks::read_chunk_frames(uintptr_t chunk, AddressRange slots) const {
  const auto read_field = [&](std::string_view name) -> std::optional<uintptr_t> {
    const uintptr_t address = thread_list_.find_field(chunk, name);
    return address == 0 ? std::nullopt : std::optional(uintptr_t{read_memory<uint32_t>(address)} * sizeof(void*));
  };
  const auto size = read_field("size"), bottom = read_field("bottom");
  const uintptr_t argument_bytes = size && bottom ? *size - *bottom : read_field("argsize").value_or(0);
  return walker_.read_chunk_frames(slots, slots.end - std::min(argument_bytes, slots.end - slots.start));
}

std::vector<BytecodeLocation> list_locations(std::span<const StackWalker::Frame> frames, size_t max_count) {
  std::vector<BytecodeLocation> locations;
  for (const BytecodeLocation location :
       frames | std::views::transform(&StackWalker::Frame::scopes) | std::views::join) {
    if (locations.size() == max_count) break;
    locations.push_back(location);
  }
  return locations;
}

}  // namespace jvmwatch
