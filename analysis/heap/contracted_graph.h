#pragma once

#include "analysis/heap/marking.h"
#include "analysis/heap/node_subset.h"
#include "analysis/heap/path_tree.h"

namespace jvmwatch::heap {

// The object or the array slice of each node. An object takes one byte: its index in a word of the bitmap of join
// nodes.
class ScanUnits {
 public:
  ScanUnits() = default;
  explicit ScanUnits(const MarkResult& marks);

  ScanUnit operator[](NodeId node) const {
    if (node >= bit_indexes_.size()) return slices_[node - bit_indexes_.size()];
    return {words_[last_nodes_.get_index(node)] + bit_indexes_[node], 0};
  }
  size_t size() const { return bit_indexes_.size() + slices_.size(); }

 private:
  const uint64_t* words_ = nullptr;  // MarkResult::join_node_words
  NodeSubset last_nodes_;            // Of each of those words
  Buffer<uint8_t> bit_indexes_;
  Buffer<ScanUnit> slices_;
};

// An edge with `label` from the objects of path `parent`.
struct IncomingEdge {
  PathId parent;
  LabelId label;

  bool operator==(const IncomingEdge&) const = default;
};

// About `count` references lead through `other` to objects whose preferred path is `root_path`.
struct AlternatePath {
  PathId root_path;
  IncomingEdge other;
  uint64_t count;
};

// Pass 2: the graph in which each exclusive subtree is contracted into its join node, and each node's preferred path
// from a GC root.
class ContractedGraph {
 public:
  // Returns nullopt if the graph and its dominator tree would need more than `budget_bytes`.
  static std::optional<ContractedGraph> build(const Graph& graph, const MarkResult& marks, PathTree& paths,
                                              const Workers& workers, uint64_t budget_bytes);

  [[gnu::always_inline]] NodeId get_node(ObjectId join_node) const {
    return first_node_in_word_[join_node / 64] +
           count_bits(marks_.join_nodes.get_word(join_node) & (get_bit_mask(join_node) - 1));
  }

  // Call for each of `nodes` in turn, before it is traversed. Prefetches the objects of later ones, and then what is
  // known about their successors. `scratch` is overwritten.
  void prefetch_ahead(const Graph& graph, std::span<const NodeId> nodes, size_t index, Buffer<Edge>& scratch) const;

  // The thread that alone retains `node`, or kNoThread. References from the registries that the search defers are
  // ignored.
  uint32_t get_thread(NodeId node) const { return threads_[node] == kSeveralThreads ? kNoThread : threads_[node] - 1; }

  ScanUnits units;
  PackedArray root_paths;  // Of PathId
  Links links;
  std::vector<AlternatePath> alternate_paths;

 private:
  class Builder;
  class SearchWorker;

  static constexpr uint32_t kSeveralThreads = UINT32_MAX;

  explicit ContractedGraph(const MarkResult& marks) : marks_(marks) {}

  const MarkResult& marks_;
  Buffer<NodeId> first_node_in_word_;
  Buffer<uint32_t> threads_;  // The thread plus 1, 0 for none, or kSeveralThreads
};

}  // namespace jvmwatch::heap
