#pragma once

#include "analysis/heap/node_subset.h"
#include "os/workers.h"

namespace jvmwatch::heap {

// The dominator tree of the contracted graph, and each node's position in its dominator's exclusive subtree.
//
// The object that immediately dominates a join node is the lowest common ancestor of all objects in that subtree
// through which the node is reachable, which equals that of the first and the last of them in preorder.
class Dominators {
 public:
  // Every node must be reachable from node 0.
  Dominators(Links links, const Workers& workers);

  // Preorder positions of those first and last objects.
  struct Interval {
    uint32_t first;
    uint32_t last;
  };

  // Sorted by Interval::last.
  std::span<const NodeId> get_children(NodeId node) const {
    return parents_.contains(node) ? children_[parents_.get_index(node)] : std::span<NodeId>();
  }
  Interval get_interval(NodeId node) const {
    return {static_cast<uint32_t>(first_positions_[node]), static_cast<uint32_t>(last_positions_[node])};
  }

  // Whether the dominator of `node` refers to it directly, and from one object only.
  bool is_direct(NodeId node) const {
    return linked_by_dominator_.test(node) && first_positions_[node] == last_positions_[node];
  }

 private:
  class IntervalSearch;

  // Returns the maximum position.
  uint32_t find_intervals(const Links& links, const Buffer<NodeId>& dominators, const Workers& workers);

  NodeSubset parents_;  // The nodes that have children
  CompactMultimap children_;
  PackedArray first_positions_;
  PackedArray last_positions_;
  Bitmap linked_by_dominator_;
};

}  // namespace jvmwatch::heap
