#include "agent/snapshot/frame_roots.h"

namespace jvmwatch {

const FrameRoots::Method& FrameRoots::get_method(BytecodeLocation location) {
  const auto [entry, is_new] = methods_.try_emplace(location.method);
  if (is_new) {
    const v1::StackFrame frame = stacks_.describe_frame(location);
    entry->second = {format_method_name(frame), frame.origin() == v1::CLASS_ORIGIN_APPLICATION};
  }
  return entry->second;
}

std::optional<size_t> FrameRoots::find_outermost_scope(const StackWalker::Frame& frame,
                                                       const std::function<bool(const Method&)>& matches) {
  for (size_t index = frame.scopes.size(); index > 0; --index) {
    if (matches(get_method(frame.scopes[index - 1]))) return index - 1;
  }
  return std::nullopt;
}

uint32_t FrameRoots::add_stack(std::span<const StackWalker::Frame> frames, const std::string& thread_name,
                               const SlotScanner& scan_slots, const ReportedLocals* reported) {
  const auto thread = static_cast<uint32_t>(locations_.size());
  locations_.push_back(list_locations(frames));
  std::vector<heap::Root> roots;
  std::unordered_map<heap::ObjectId, uint32_t> reported_depths;
  objects_.resize(0);
  for (uint32_t depth = 0; const StackWalker::Frame& frame : frames) {
    scan_slots(frame.slots, objects_);
    if (frame.scopes.empty()) continue;  // A stub's frame holds the registers that its caller saved
    // The slots of a compiled frame do not tell which of its inlined methods they belong to.
    const size_t default_scope = find_outermost_scope(frame, &Method::is_application).value_or(frame.scopes.size() - 1);
    while (!objects_.empty()) {
      const heap::ObjectId object = objects_.pop().target;
      std::optional<size_t> reported_scope;
      if (reported != nullptr) {
        const auto local = reported->find(object);
        if (local == reported->end()) continue;
        reported_scope =
            find_outermost_scope(frame, [&](const Method& method) { return method.name == local->second; });
        if (reported_scope) reported_depths[object] = depth + *reported_scope;
      }
      const size_t scope = reported_scope.value_or(default_scope);
      const heap::LabelId label =
          graph_.names.add_root(v1::PathStep::STACK_LOCAL, get_method(frame.scopes[scope]).name, thread_name);
      roots.push_back({object, label, thread, static_cast<uint32_t>(depth + scope)});
    }
    depth += frame.scopes.size();
  }
  // Slots beyond the outermost reported frame are stale, or are the arguments of a call.
  for (const heap::Root& root : roots) {
    const auto limit = reported_depths.find(root.object);
    if (limit == reported_depths.end() || root.depth <= limit->second) graph_.roots.push_back(root);
  }
  return thread;
}

}  // namespace jvmwatch
