#pragma once

#include "analysis/heap/tree_sizes.h"

namespace jvmwatch::heap {

// Partitions the tree of root paths into *parts*: the accumulation points of memory. A shared object counts for its
// preferred path.
//
// A part is a fan-out, where few objects refer to many as in a collection, with all that those lead to. An outlier
// among the elements that has its own collection, such as one service in a registry, is a separate part. A large
// subtree without a fan-out is a part at its deepest node that is large enough.
class HolderPartition {
 public:
  HolderPartition(const FoldedHeap& heap, const NameTable& names);

  const std::vector<PathId>& get_largest_first() const { return parts_; }
  PathId find_part(PathId node) const { return part_by_node_[node]; }  // 0 if `node` is in none

  // These three treat a node that is not a part as if it were one.
  uint64_t get_bytes(PathId part) const { return unassigned_bytes_[part]; }
  void append_nodes(PathId part, std::vector<PathId>& nodes) const;
  PathId find_heavy_descendant(PathId part) const;  // The deepest node that has most of the part's bytes

 private:
  // The enclosing fan-out; zero outside of one.
  struct FanOut {
    uint64_t element_count = 0;
    uint64_t collection_count = 0;
  };

  uint64_t get_object_count(PathId node) const { return node == 0 ? 1 : heap_.path_totals[node].objects; }
  const Label& get_label(PathId node) const { return names_.get_label(heap_.root_paths[node].label); }
  const TypeTraits& get_traits(PathId node) const { return names_.get_traits(heap_.root_paths[node].type); }
  bool is_inside_collection(PathId node) const;
  bool is_backing_array(PathId node) const;
  bool is_fan_out(PathId node) const;

  // Returns the bytes that parts at or below `node` retain.
  uint64_t assign_parts(PathId node, FanOut fan_out, bool only_fan_outs);

  const FoldedHeap& heap_;
  const NameTable& names_;
  const TreeSizes sizes_;
  std::vector<uint64_t> max_fan_out_;       // Maximum object count of the nodes in the collection that starts here
  std::vector<uint64_t> unassigned_bytes_;  // Retained bytes minus those of descendant parts
  std::vector<PathId> part_by_node_;
  std::vector<PathId> parts_;
  uint64_t min_part_bytes_ = 0;
};

}  // namespace jvmwatch::heap
