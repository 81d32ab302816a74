#pragma once

#include <array>
#include <vector>

#include "analysis/heap/graph.h"
#include "os/workers.h"

namespace jvmwatch::heap {

// The strongest way in which an object is reachable. An edge retains its target only if no stronger path reaches it.
enum Reachability : uint32_t { kStrong, kSoft, kFinalizable, kWeak };

struct ObjectTotals {
  uint64_t objects = 0;
  uint64_t bytes = 0;

  void operator+=(const ObjectTotals& other) {
    objects += other.objects;
    bytes += other.bytes;
  }
};

// An object, or one slice of an array.
struct ScanUnit {
  ObjectId object : kObjectIdBits;
  uint64_t slice_number : 64 - kObjectIdBits;  // Starts at 1; 0 is the object itself
};

// Pass 1: finds the reachable objects and the *join nodes*.
//
// An object with one referrer is dominated by it, so only objects with several need a dominator algorithm. They are
// join nodes, as are roots, loaders, samples, sliced arrays, and enough other objects to bound the depth and size of
// the trees between join nodes. Every other object is in the *exclusive subtree* of exactly one join node.
class MarkResult {
 public:
  // Adds the roots of the virtual threads that it finds to `graph`.
  MarkResult(Graph& graph, const Workers& workers);

  bool is_join_node(ObjectId object) const { return join_nodes.test(object); }

  // `object` must be marked.
  Reachability get_reachability(ObjectId object) const {
    for (const Reachability weaker : {kSoft, kFinalizable, kWeak}) {
      if (by_reachability[weaker].objects != 0 && marked_as_[weaker].test(object)) return weaker;
    }
    return kStrong;
  }

  bool is_reachable(ObjectId object) const { return marked_.test(object) && get_reachability(object) != kWeak; }

  // The bitmap word that contains `object`. Includes weakly reachable objects.
  uint64_t get_marked_bits(ObjectId object) const { return marked_.get_word(object); }

  // A traversal stores an object's reachability in the top bits of Edge::state.
  static constexpr int kReachabilityShift = 30;
  static constexpr uint32_t kStateMask = (1U << kReachabilityShift) - 1;

  // Filters `edges` from index `first`, whose source object has reachability `source`. Drops edges that retain nothing,
  // passes edges to join nodes to `on_join_node`, and keeps the others with `state`.
  template <typename OnJoinNode>
  [[gnu::always_inline]] void keep_exclusive_edges(Buffer<Edge>& edges, size_t first, Reachability source,
                                                   uint32_t state, const OnJoinNode& on_join_node) const {
    Edge* kept = edges.begin() + first;
    for (const Edge& edge : std::span(kept, edges.end())) {
      Reachability propagated = kStrong;
      if (source != kStrong || edge.label < kElement) [[unlikely]] {
        propagated = propagate_reachability(source, edge.label);
        if (propagated == kWeak || get_reachability(edge.target) != propagated) continue;
      }
      if (is_join_node(edge.target)) {
        on_join_node(edge);
      } else {
        graph_.prefetch_object(edge.target);
        kept++->assign(edge.target, edge.label, state | propagated << kReachabilityShift);
      }
    }
    edges.set_end(kept);
  }

  struct SlicedArray {
    ObjectId object;
    uint32_t slice_count;
  };

  Bitmap join_nodes;
  Buffer<uint64_t> join_node_words;   // Sorted: the first id of each nonzero word of `join_nodes`
  Buffer<SlicedArray> sliced_arrays;  // Sorted
  // The join nodes that only bound a tree. They depend on timing, so they must not affect the choice of paths.
  Buffer<ObjectId> cut_nodes;
  std::array<ObjectTotals, 4> by_reachability;
  std::vector<ObjectTotals> by_type;

 private:
  class Marker;

  void add_virtual_thread_roots(Graph& graph, std::vector<ObjectId> threads, Marker& marker);

  static Reachability propagate_reachability(Reachability source, LabelId label) {
    constexpr Reachability kByReferentLabel[] = {kWeak, kSoft, kFinalizable};
    return label < kElement ? std::max(source, kByReferentLabel[label]) : source;
  }

  const Graph& graph_;
  Bitmap marked_;
  std::array<Bitmap, 4> marked_as_;
};

}  // namespace jvmwatch::heap
