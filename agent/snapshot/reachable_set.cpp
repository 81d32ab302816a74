#include "agent/snapshot/reachable_set.h"

namespace jvmwatch {

ReachableSet::ReachableSet(
    const heap::Graph& graph,
    const std::function<void(heap::ObjectId, heap::TypeId, std::span<const heap::Edge>)>& on_object)
    : marked_(graph.id_limit) {
  Buffer<heap::Edge> edges;
  std::vector<std::pair<heap::ObjectId, uint32_t>> arrays;  // With the number of slices that remain
  for (const heap::Root& root : graph.roots) edges.push({root.object, root.label, 0});
  while (!edges.empty() || !arrays.empty()) {
    if (edges.empty()) {
      auto& [array, slice_count] = arrays.back();
      graph.scan_slice(array, --slice_count, edges);
      if (slice_count == 0) arrays.pop_back();
      continue;
    }
    const heap::Edge edge = edges.pop();
    if (edge.label == heap::kWeakReferent || marked_.test(edge.target)) continue;
    const size_t first = edges.size();
    const heap::ObjectInfo info = graph.scan_object(edge.target, edges);
    if (info.type == heap::kUnknownType) {
      ++unknown_count_;
      continue;
    }
    marked_.set(edge.target);
    ++object_count_;
    min_id_ = std::min(min_id_, edge.target);
    max_id_ = std::max(max_id_, edge.target);
    if (info.slice_count != 0) arrays.emplace_back(edge.target, info.slice_count);
    on_object(edge.target, info.type, {edges.begin() + first, edges.end()});
  }
}

}  // namespace jvmwatch
