#include "analysis/heap/holder_partition.h"

namespace jvmwatch::heap {
namespace {

constexpr uint64_t kMinHeapFractionDivisor = 2000;  // A part retains at least 1/2000 of the heap
constexpr uint64_t kMinFanOut = 4;
constexpr uint64_t kMaxOutliersPerCollection = 16;

}  // namespace

HolderPartition::HolderPartition(const FoldedHeap& heap, const NameTable& names)
    : heap_(heap),
      names_(names),
      sizes_(heap.root_paths, heap.path_totals),
      max_fan_out_(heap.root_paths.size()),
      part_by_node_(heap.root_paths.size()) {
  const PathTree& tree = heap.root_paths;
  for (PathId node = tree.size() - 1; node > 0; --node) {
    if (!get_label(node).is_in_collection) continue;
    uint64_t& fan_out = max_fan_out_[tree[node].parent];
    fan_out = std::max({fan_out, get_object_count(node), is_inside_collection(node) ? max_fan_out_[node] : 0});
  }
  for (const SizeTotals& totals : sizes_.retained) unassigned_bytes_.push_back(totals.bytes);
  min_part_bytes_ = std::max<uint64_t>(sizes_.retained[0].bytes / kMinHeapFractionDivisor, 1);
  for (const PathId root : sizes_.children[0]) assign_parts(root, {}, false);
  std::ranges::sort(parts_, {},
                    [&](PathId node) { return std::pair(~unassigned_bytes_[node], tree[node].fingerprint); });
  for (PathId node = 1; node < tree.size(); ++node) {
    if (part_by_node_[node] == 0) part_by_node_[node] = part_by_node_[tree[node].parent];
  }
}

bool HolderPartition::is_inside_collection(PathId node) const {
  return get_label(node).is_in_collection && (get_traits(node).is_array || get_traits(node).is_collection_part);
}

// For example the byte[] of a StringBuilder, whose owner is the more informative class.
bool HolderPartition::is_backing_array(PathId node) const {
  return get_label(node).kind == v1::PathStep::FIELD && !get_label(node).is_outside_jdk() &&
         get_traits(node).is_array && sizes_.children[node].empty();
}

bool HolderPartition::is_fan_out(PathId node) const {
  // Threads and classes are always numerous, and each may retain unrelated objects.
  const auto kind = get_label(node).kind;
  if (kind == v1::PathStep::THREAD || kind == v1::PathStep::LOADED_CLASS) return false;
  const auto get_min_count = [&](PathId parent) {
    return kMinFanOut * std::max<uint64_t>(get_object_count(parent), 1);
  };
  return max_fan_out_[node] >= get_min_count(node) ||
         get_object_count(node) >= get_min_count(heap_.root_paths[node].parent);
}

uint64_t HolderPartition::assign_parts(PathId node, FanOut fan_out, bool only_fan_outs) {
  if (sizes_.retained[node].bytes < min_part_bytes_) return 0;
  if (fan_out.element_count != 0 && !is_inside_collection(node) &&
      2 * get_object_count(node) <= fan_out.element_count &&
      get_object_count(node) <= kMaxOutliersPerCollection * fan_out.collection_count) {
    fan_out = {};
    only_fan_outs = true;
  }
  const auto kind = get_label(node).kind;
  if (fan_out.element_count == 0 && kind == v1::PathStep::STATIC_FIELD) only_fan_outs = false;

  const bool starts_fan_out = fan_out.element_count == 0 && is_fan_out(node);
  const bool can_be_part = starts_fan_out || (fan_out.element_count == 0 && !only_fan_outs &&
                                              kind != v1::PathStep::LOADED_CLASS && !is_backing_array(node));
  if (starts_fan_out) {
    fan_out = {std::max(max_fan_out_[node], get_object_count(node)),
               std::min(get_object_count(node), get_object_count(heap_.root_paths[node].parent))};
  }
  uint64_t assigned_bytes = 0;
  for (const PathId child : sizes_.children[node]) assigned_bytes += assign_parts(child, fan_out, only_fan_outs);
  unassigned_bytes_[node] -= assigned_bytes;
  if (!can_be_part || unassigned_bytes_[node] < min_part_bytes_) return assigned_bytes;
  parts_.push_back(node);
  part_by_node_[node] = node;
  return sizes_.retained[node].bytes;
}

void HolderPartition::append_nodes(PathId part, std::vector<PathId>& nodes) const {
  nodes.push_back(part);
  for (size_t i = nodes.size() - 1; i < nodes.size(); ++i) {
    std::ranges::copy_if(sizes_.children[nodes[i]], std::back_inserter(nodes),
                         [&](PathId child) { return part_by_node_[child] != child; });
  }
}

PathId HolderPartition::find_heavy_descendant(PathId part) const {
  for (PathId node = part;;) {
    PathId heaviest = 0;
    for (const PathId child : sizes_.children[node]) {
      if (part_by_node_[child] != child && (heaviest == 0 || unassigned_bytes_[child] > unassigned_bytes_[heaviest])) {
        heaviest = child;
      }
    }
    // A collection is followed to its elements even where its own nodes outweigh them.
    if (heaviest == 0 ||
        unassigned_bytes_[heaviest] * (get_label(heaviest).is_in_collection ? 8 : 2) < unassigned_bytes_[node]) {
      return node;
    }
    node = heaviest;
  }
}

}  // namespace jvmwatch::heap
