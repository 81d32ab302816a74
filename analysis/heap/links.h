#pragma once

#include <array>

#include "analysis/heap/packed_array.h"

namespace jvmwatch::heap {

using NodeId = uint32_t;  // 0 is the virtual root, followed by the join nodes and then the array slices

// An edge that leaves an exclusive subtree.
struct Link {
  NodeId target : 31;
  uint32_t is_tree_edge : 1;  // In a spanning tree. A node that has no such link has one from node 0
  uint32_t position;          // The preorder index of its source object in that subtree
};

// Adjacency lists. Of several links from a node to one target, at least the first and the last are stored.
//
// A list is a sequence of codes, each a number and two flags. A number below the node count is a target. The others
// are the digits of the position of the following links, which starts at 0.
class Links {
 public:
  // Lists that one thread has encoded.
  class Batch {
   public:
    explicit Batch(NodeId node_count) : node_count_(node_count), codes_(get_max_code(node_count)) {}

    void add_list(NodeId node, std::span<const Link> links);

   private:
    friend Links;

    struct Start {
      NodeId node;
      uint32_t index;
    };

    NodeId node_count_;
    PackedArray codes_;
    Buffer<Start> starts_;
  };

  Links() = default;
  explicit Links(NodeId node_count) : starts_(node_count), codes_(get_max_code(node_count), 1) {}

  // Empties `batch`. Returns false if the lists exceed 2^32 codes, which leaves them invalid.
  bool splice(Batch& batch);

  NodeId get_node_count() const { return starts_.size(); }

  template <typename Visit>
  [[gnu::always_inline]] void for_each_outgoing(NodeId node, const Visit& visit) const {
    size_t index = starts_[node];
    if (index == 0) return;
    const NodeId node_count = get_node_count();
    for (uint32_t position = 0;;) {
      uint64_t code = codes_[index++];
      if (code >> kFlagBits >= node_count) {
        for (position = 0; code >> kFlagBits >= node_count; code = codes_[index++]) {
          position = position << kDigitBits | ((code >> kFlagBits) - node_count);
        }
      }
      visit(Link{static_cast<NodeId>(code >> kFlagBits), (code & kTreeEdgeFlag) != 0, position});
      if ((code & kLastFlag) != 0) return;
    }
  }

  struct NodePair {
    NodeId source;
    NodeId target;
  };

  // Passes the links from the nodes `first` to `end`, exclusive, to those in `targets`. Each call of `visit` gets a
  // span, so that it can overlap their cache misses.
  template <typename Visit>
  void visit_links_to(const Bitmap& targets, NodeId first, NodeId end, const Visit& visit) const {
    constexpr NodeId kPrefetchDistance = 16;
    std::array<NodePair, 256> pairs;
    size_t count = 0;
    const auto visit_pairs = [&] {
      size_t kept_count = 0;
      for (const NodePair pair : std::span(pairs).first(std::exchange(count, 0))) {
        pairs[kept_count] = pair;
        kept_count += targets.test(pair.target) ? 1 : 0;
      }
      visit(std::span(pairs).first(kept_count));
    };
    for (NodeId node = first; node < end; ++node) {
      if (node + kPrefetchDistance < end) prefetch_list(node + kPrefetchDistance);
      for_each_outgoing(node, [&](const Link& link) {
        pairs[count] = {node, link.target};
        if (++count == pairs.size()) visit_pairs();
      });
    }
    visit_pairs();
  }

  // The two steps of prefetching a list. The second reads what the first fetches.
  void prefetch_start(NodeId node) const { __builtin_prefetch(&starts_[node]); }
  void prefetch_list(NodeId node) const { codes_.prefetch(starts_[node]); }

 private:
  static constexpr int kFlagBits = 2;
  static constexpr uint64_t kTreeEdgeFlag = 1;
  static constexpr uint64_t kLastFlag = 2;
  static constexpr int kDigitBits = 16;

  static uint64_t get_max_code(NodeId node_count) {
    return ((uint64_t{node_count} + (1 << kDigitBits)) << kFlagBits) - 1;
  }

  Buffer<uint32_t> starts_;  // 0 for an empty list
  PackedArray codes_;
};

}  // namespace jvmwatch::heap
