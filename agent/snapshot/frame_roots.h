#pragma once

#include <functional>
#include <unordered_map>

#include "agent/snapshot/java_stacks.h"
#include "analysis/heap/graph.h"

namespace jvmwatch {

// Finds the thread and the frame of each local variable, by scanning the frames' slots. JVMTI cannot return them with
// the objects, because its cost grows with the product of objects and distinct tags.
class FrameRoots {
 public:
  // Appends the objects that a range of slots plausibly points to.
  using SlotScanner = std::function<void(AddressRange, Buffer<heap::Edge>&)>;

  // The objects that the JVM has reported as local variables, with the method of the outermost frame of each.
  using ReportedLocals = std::unordered_map<heap::ObjectId, std::string>;

  FrameRoots(const JavaStacks& stacks, heap::Graph& graph) : stacks_(stacks), graph_(graph) {}

  // Adds the roots in `frames` to the graph, and returns the index of their thread. If `reported` is not null, other
  // objects are stale slots and are skipped.
  uint32_t add_stack(std::span<const StackWalker::Frame> frames, const std::string& thread_name,
                     const SlotScanner& scan_slots, const ReportedLocals* reported);

  Frames read_stack(uint32_t thread) const { return stacks_.describe_frames(locations_.at(thread)); }

 private:
  struct Method {
    std::string name;
    bool is_application;
  };

  const Method& get_method(BytecodeLocation location);
  std::optional<size_t> find_outermost_scope(const StackWalker::Frame& frame,
                                             const std::function<bool(const Method&)>& matches);

  const JavaStacks& stacks_;
  heap::Graph& graph_;
  std::vector<std::vector<BytecodeLocation>> locations_;  // By thread
  std::unordered_map<uintptr_t, Method> methods_;
  Buffer<heap::Edge> objects_;
};

}  // namespace jvmwatch
