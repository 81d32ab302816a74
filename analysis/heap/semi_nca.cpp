#include "analysis/heap/semi_nca.h"

namespace jvmwatch::heap {
namespace {

// Semi-NCA (Georgiadis, Tarjan and Werneck), without recursion. Arrays are indexed by preorder number.
class SemiNca {
 public:
  SemiNca(CompactMultimap successors, uint32_t node_count)
      : successors_(std::move(successors)), node_count_(node_count) {}

  Buffer<uint32_t> compute_immediate_dominators() {
    Buffer<uint32_t> number = number_nodes();
    const CompactMultimap predecessors(node_count_, [&](const auto& add) {
      for (uint32_t node = 0; node < node_count_; ++node) {
        for (const uint32_t target : successors_[node]) add(number[target], number[node]);
      }
    });
    number = {};
    successors_ = {};

    Buffer<uint32_t> semi(node_count_);
    forest_.resize(node_count_);
    for (uint32_t w = node_count_ - 1; w > 0; --w) {
      if (w > kPrefetchDistance) {
        for (const uint32_t v : predecessors[w - kPrefetchDistance]) __builtin_prefetch(&forest_[v]);
      }
      uint32_t min_semi = parent_[w];
      for (const uint32_t v : predecessors[w]) min_semi = std::min(min_semi, evaluate_min_semi(v, w));
      semi[w] = min_semi;
      forest_[w] = {parent_[w], min_semi};
    }
    forest_ = {};

    Buffer<uint32_t> result(node_count_);
    Buffer<uint32_t>& dominator = parent_;
    // Following only parents is quadratic on some graphs, so each node also has a skew-binary jump pointer.
    Buffer<Jump> jumps(node_count_);
    for (uint32_t w = 1; w < node_count_; ++w) {
      uint32_t ancestor = parent_[w];
      while (ancestor > semi[w]) ancestor = jumps[ancestor].to > semi[w] ? jumps[ancestor].to : dominator[ancestor];
      dominator[w] = ancestor;
      const Jump first = jumps[ancestor];
      const Jump second = jumps[first.to];
      jumps[w] = first.length == second.length ? Jump{second.to, 2 * first.length + 1} : Jump{ancestor, 1};
      result[node_by_number_[w]] = node_by_number_[ancestor];
    }
    return result;
  }

 private:
  static constexpr uint32_t kPrefetchDistance = 8;

  struct ForestNode {
    uint32_t ancestor;
    uint32_t min_semi;  // Over the path from this node to `ancestor`, exclusive
  };
  struct Jump {
    uint32_t to;
    uint32_t length;
  };

  Buffer<uint32_t> number_nodes() {
    Buffer<uint32_t> number(node_count_);
    Buffer<uint32_t> next_link_index(node_count_);
    node_by_number_.push(0);
    parent_.push(0);
    for (uint32_t current = 0;;) {
      const std::span<uint32_t> targets = successors_[node_by_number_[current]];
      uint32_t& link_index = next_link_index[current];
      if (link_index == 0) {
        for (const uint32_t target : targets.first(std::min<size_t>(targets.size(), kPrefetchDistance))) {
          __builtin_prefetch(&number[target]);
          successors_.prefetch(target);
        }
      }
      while (link_index < targets.size() && number[targets[link_index]] != 0) ++link_index;
      if (link_index < targets.size()) {
        parent_.push(current);
        current = number[targets[link_index]] = node_by_number_.size();
        node_by_number_.push(targets[link_index]);
      } else if (current == 0) {
        return number;
      } else {
        current = parent_[current];
      }
    }
  }

  // The minimum semidominator among `v` and its ancestors that are numbered above `w`. Uses path halving.
  uint32_t evaluate_min_semi(uint32_t v, uint32_t w) {
    uint32_t min_semi = v;
    while (v > w) {
      ForestNode& node = forest_[v];
      if (node.ancestor > w) {
        const ForestNode ancestor = forest_[node.ancestor];
        node = {ancestor.ancestor, std::min(node.min_semi, ancestor.min_semi)};
      }
      min_semi = std::min(min_semi, node.min_semi);
      v = node.ancestor;
    }
    return min_semi;
  }

  CompactMultimap successors_;
  uint32_t node_count_;
  Buffer<uint32_t> node_by_number_;
  Buffer<uint32_t> parent_;
  Buffer<ForestNode> forest_;
};

}  // namespace

Buffer<uint32_t> run_semi_nca(CompactMultimap successors, uint32_t node_count) {
  return SemiNca(std::move(successors), node_count).compute_immediate_dominators();
}

}  // namespace jvmwatch::heap
