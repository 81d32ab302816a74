#include "analysis/heap/immediate_dominators.h"

#include <array>

#include "analysis/heap/node_subset.h"
#include "analysis/heap/semi_nca.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kNodesPerBatch = 16384;

// Semi-NCA is sequential, and in a dense graph each of its steps misses the cache. So most dominators are first found
// by the iterative algorithm, whose steps are independent, and which alone would take quadratic time on some graphs.
//
// It starts from a spanning tree. For each link u -> v, it moves v up to the nearest common ancestor of u and of v's
// parent, and *crosses* the nodes that v leaves. Two facts hold in any order of these steps, even if writes are lost:
//  - No step crosses a dominator of v, so all of a node's dominators stay among its ancestors.
//  - If a whole pass does not cross a node, no link enters its subtree from outside, so it dominates that subtree.
// A child of such a node is therefore *settled*: its parent is its immediate dominator.
class TreeRefiner {
 public:
  TreeRefiner(const Links& links, const Workers& workers)
      : parents(links.get_node_count()), unsettled(links.get_node_count()), links_(links), workers_(workers) {
    workers.for_each_batch(parents.size(), kNodesPerBatch, [&](unsigned, NodeId first, NodeId end) {
      for (NodeId node = first; node < end; ++node) {
        links.for_each_outgoing(node, [&](const Link& link) {
          if (link.is_tree_edge != 0) parents[link.target] = node;
        });
      }
    });
    for (uint64_t node = 0; node < parents.size(); node += 64) {
      unsettled.set_word_bits(node, parents.size() - node >= 64 ? UINT64_MAX : get_bit_mask(parents.size()) - 1);
    }
  }

  // Stops once Semi-NCA is the quicker way to settle the rest.
  void refine() {
    constexpr int kMaxPasses = 6;
    uint64_t unsettled_count = parents.size();
    for (int pass = 0; pass < kMaxPasses && unsettled_count > parents.size() / 64 && run_pass(); ++pass) {
      const uint64_t previous_count = std::exchange(unsettled_count, settle_nodes());
      if (pass > 0 && unsettled_count > previous_count / 4 * 3) return;
    }
  }

  Buffer<NodeId> parents;
  Bitmap unsettled;

 private:
  static constexpr uint32_t kMaxSteps = 32;  // Up the tree, from either end of a link

  // A node and its nearest ancestors, which are read on demand.
  struct Ancestors {
    std::array<NodeId, kMaxSteps> nodes;
    uint32_t count;
  };

  NodeId get_parent(NodeId node) const { return std::atomic_ref(parents[node]).load(std::memory_order_relaxed); }

  // Returns false if it ended early, because the tree is too deep.
  bool run_pass() {
    crossed_ = Bitmap(parents.size());
    crossed_to_root_ = Bitmap(parents.size());
    skipped_count_ = 0;
    const uint64_t max_skipped_count = 1024 + parents.size() / 64;
    workers_.for_each_batch(parents.size(), kNodesPerBatch, [&](unsigned, NodeId first, NodeId end) {
      links_.visit_links_to(unsettled, first, end, [&](std::span<Links::NodePair> pending) {
        if (skipped_count_ <= max_skipped_count) apply_links(pending);
      });
    });
    return skipped_count_ <= max_skipped_count;
  }

  // Each loop prefetches one more level of the tree.
  void apply_links(std::span<Links::NodePair> pending) {
    for (const auto& [source, target] : pending) __builtin_prefetch(&parents[target]);
    size_t kept_count = 0;
    for (const Links::NodePair link : pending) {
      const NodeId parent = get_parent(link.target);
      const NodeId source_parent = get_parent(link.source);
      __builtin_prefetch(&parents[parent]);
      __builtin_prefetch(&parents[source_parent]);
      pending[kept_count] = link;
      kept_count += parent != source_parent && parent != link.source && parent != 0 ? 1 : 0;
    }
    pending = pending.first(kept_count);
    for (const auto& [source, target] : pending) {
      const NodeId parent = get_parent(target);
      crossed_.prefetch(parent);
      __builtin_prefetch(&parents[get_parent(parent)]);
      __builtin_prefetch(&parents[get_parent(get_parent(source))]);
    }
    Ancestors ancestors{};
    for (const auto& [source, target] : pending) {
      if (ancestors.count == 0 || ancestors.nodes[0] != source) {
        ancestors.nodes[0] = source;
        ancestors.count = 1;
      }
      move_up(target, get_parent(target), ancestors);
    }
  }

  bool has_ancestor(Ancestors& ancestors, NodeId node) const {
    for (uint32_t i = 0; i < kMaxSteps; ++i) {
      if (i == ancestors.count) ancestors.nodes[ancestors.count++] = get_parent(ancestors.nodes[i - 1]);
      if (ancestors.nodes[i] == node) return true;
      if (ancestors.nodes[i] == 0) break;
    }
    return false;
  }

  void move_up(NodeId target, NodeId parent, Ancestors& source) {
    NodeId ancestor = parent;
    for (uint32_t steps = 0; !has_ancestor(source, ancestor); ++steps, ancestor = get_parent(ancestor)) {
      if (ancestor == 0 || steps == kMaxSteps) return skip_link(ancestor);
      if (!crossed_.test(ancestor)) crossed_.set(ancestor);
    }
    if (ancestor != parent) std::atomic_ref(parents[target]).store(ancestor, std::memory_order_relaxed);
  }

  // The link may cross `node` and any of its ancestors.
  void skip_link(NodeId node) {
    ++skipped_count_;
    for (; node != 0 && !crossed_to_root_.test(node); node = get_parent(node)) {
      crossed_to_root_.set(node);
      crossed_.set(node);
    }
  }

  // Returns the number of nodes that remain unsettled.
  uint64_t settle_nodes() {
    Bitmap remaining(parents.size());
    std::atomic<uint64_t> remaining_count = 0;
    workers_.for_each_batch(unsettled.get_word_count(), kNodesPerBatch / 64, [&](unsigned, size_t first, size_t end) {
      uint64_t count = 0;
      for (uint64_t base = first * 64; base < end * 64; base += 64) {
        uint64_t kept = 0;
        for (uint64_t bits = unsettled.get_word(base); bits != 0; bits &= bits - 1) {
          kept |= uint64_t{crossed_.test(parents[base + std::countr_zero(bits)])} << std::countr_zero(bits);
        }
        remaining.set_word_bits(base, kept);
        count += count_bits(kept);
      }
      remaining_count += count;
    });
    unsettled = std::move(remaining);
    return remaining_count;
  }

  const Links& links_;
  const Workers& workers_;
  Bitmap crossed_;
  Bitmap crossed_to_root_;
  std::atomic<uint64_t> skipped_count_ = 0;
};

// The unsettled nodes, their predecessors, and the ancestors of both.
NodeSubset find_relevant_nodes(const Links& links, const TreeRefiner& tree, const Workers& workers) {
  Bitmap nodes(links.get_node_count());
  tree.unsettled.for_each([&](NodeId node) { nodes.set_exclusively(node); });
  workers.for_each_batch(links.get_node_count(), kNodesPerBatch, [&](unsigned, NodeId first, NodeId end) {
    links.visit_links_to(tree.unsettled, first, end, [&](std::span<const Links::NodePair> pairs) {
      for (const auto& [source, target] : pairs) nodes.set(source);
    });
  });
  return add_ancestors(std::move(nodes), tree.parents);
}

}  // namespace

Buffer<NodeId> find_immediate_dominators(const Links& links, const Workers& workers) {
  TreeRefiner tree(links, workers);
  tree.refine();

  // Replacing all links to a settled node with one from its dominator changes no dominator.
  const NodeSubset nodes = find_relevant_nodes(links, tree, workers);
  CompactMultimap successors(nodes.size(), [&](const auto& add) {
    uint32_t index = 0;
    nodes.for_each([&](NodeId node) {
      if (node != 0 && !tree.unsettled.test(node)) add(nodes.get_index(tree.parents[node]), index);
      links.for_each_outgoing(node, [&](const Link& link) {
        if (tree.unsettled.test(link.target)) add(index, nodes.get_index(link.target));
      });
      ++index;
    });
  });
  const Buffer<uint32_t> dominators = run_semi_nca(std::move(successors), nodes.size());
  const Buffer<NodeId> members = nodes.list_members();
  for (uint32_t index = 0; index < members.size(); ++index) tree.parents[members[index]] = members[dominators[index]];
  return std::move(tree.parents);
}

}  // namespace jvmwatch::heap
