#include "analysis/heap/queries/thread_owners.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace jvmwatch::heap {
namespace {

// A local variable whose thread is unknown, or a monitor: some thread uses the object, which does not make it global.
bool is_unassigned_local(const Label& label) {
  return label.kind == v1::PathStep::STACK_LOCAL || label.kind == v1::PathStep::JNI_LOCAL ||
         (label.kind == v1::PathStep::JVM_ROOT && label.name == "a lock in use");
}

}  // namespace

ThreadOwners::ThreadOwners(const QueryContext& context)
    : context_(context),
      walker_(context),
      owners_(context.get_node_count()),
      is_thread_object_(context.get_node_count()),
      is_local_(context.get_node_count()) {
  list_roots();
  for (Owner owner = 1; const ThreadRoot& root : roots) {
    const NodeId node = context.get_node(root.object);
    if (root.depth != ThreadRoot::kThreadObject) {
      is_local_.set(node);
    } else if (is_thread_object_.set(node)) {
      owners_[node] = owner;
    }
    ++owner;
  }
  for (const Root& root : context.graph.roots) {
    if (root.thread == kNoThread && !is_unassigned_local(context.names.get_label(root.label))) {
      visit_link(0, {root.object, root.label, 0}, kGlobal);
    }
  }
  walker_.walk_enqueued(*this);
  // A node changes at most twice: to the first root that reaches it, and then to kSeveralThreads.
  for (Owner owner = 1; const ThreadRoot& root : roots) {
    if (get_state(root.object) == owner) {
      walker_.enqueue(0, root.object);
    } else {
      visit_link(0, {root.object, kElement, 0}, owner);
    }
    walker_.walk_enqueued(*this);
    ++owner;
  }
}

void ThreadOwners::list_roots() {
  const Graph& graph = context_.graph;
  boost::unordered_flat_map<uint32_t, uint32_t> thread_by_stack;
  boost::unordered_flat_map<ObjectId, uint32_t> thread_by_object;
  for (const Root& root : graph.roots) {
    if (root.thread == kNoThread) continue;
    const auto [entry, is_new] = thread_by_stack.try_emplace(root.thread, thread_count);
    if (is_new) {
      const std::optional<ObjectId> object = graph.find_thread_object(root.thread);
      if (object) entry->second = thread_by_object.try_emplace(*object, thread_count).first->second;
      if (entry->second == thread_count) ++thread_count;
      if (object && context_.marks.is_join_node(*object)) {
        roots.push_back({entry->second, root.thread, ThreadRoot::kThreadObject, *object});
      }
    }
    const bool is_thread = context_.names.get_label(root.label).kind == v1::PathStep::THREAD;
    // A dump gives the depth -1 to a JNI local reference that is in no frame.
    const uint32_t depth = is_thread ? ThreadRoot::kThreadObject : std::min(root.depth, ThreadRoot::kThreadObject - 1);
    roots.push_back({entry->second, root.thread, depth, root.object});
  }
  std::ranges::sort(roots, {}, [](const ThreadRoot& root) {
    return std::tuple(root.thread, root.depth != ThreadRoot::kThreadObject, ~root.stack, ~root.depth, root.object);
  });
}

ThreadOwners::Owner ThreadOwners::merge_owners(Owner current, Owner added) const {
  if (current == kNone) return added;
  if (current >= kSeveralThreads || current == added) return current;
  return added != kSeveralThreads && roots[current - 1].thread == roots[added - 1].thread ? current : kSeveralThreads;
}

void ThreadOwners::visit_link(unsigned worker, const Edge& edge, Owner owner) {
  const NodeId node = context_.get_node(edge.target);
  const std::atomic_ref slot(owners_[node]);
  Owner current = slot.load(std::memory_order_relaxed);
  // A virtual thread's stack is an object. Its edges would take every local variable away from the frames.
  if (current == kGlobal || is_thread_object_.test(node) || (edge.label == kStackLink && is_local_.test(node))) return;
  for (Owner merged = 0; (merged = merge_owners(current, owner)) != current;) {
    if (slot.compare_exchange_weak(current, merged)) return walker_.enqueue(worker, edge.target);
  }
}

}  // namespace jvmwatch::heap
