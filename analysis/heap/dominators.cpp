#include "analysis/heap/dominators.h"

#include <array>
#include <deque>

#include "analysis/heap/immediate_dominators.h"

namespace jvmwatch::heap {

// Finds the intervals of the children of the *multi-source* nodes, whose links to them start at several objects. Each
// position propagates from a child to the siblings that its dominator subtree refers to.
class Dominators::IntervalSearch {
 public:
  IntervalSearch(const Links& links, const Buffer<NodeId>& dominators, const Bitmap& multi_source_nodes,
                 const Workers& workers)
      : links_(links), dominators_(dominators), multi_source_nodes_(multi_source_nodes) {
    lift_links(find_deep_links(workers));
  }

  // Sets each child's position to the minimum or the maximum of those that reach it.
  void propagate_positions(bool finds_maximum, PackedArray& positions) const {
    Bitmap visited(dominators_.size());
    Buffer<Link> outgoing;
    Buffer<NodeId> stack;
    multi_source_nodes_.for_each([&](NodeId node) {
      outgoing.resize(0);
      links_.for_each_outgoing(node, [&](const Link& link) { outgoing.push(link); });
      std::ranges::sort(outgoing, {}, [&](const Link& link) { return finds_maximum ? ~link.position : link.position; });
      for (const Link& link : outgoing) {
        if (dominators_[link.target] != node || !visited.set_exclusively(link.target)) continue;
        for (stack.push(link.target); !stack.empty();) visit_children(node, link.position, stack, visited, positions);
      }
    });
  }

 private:
  using DeepLink = Links::NodePair;

  // The links to a child of a multi-source node from further below that node than its children.
  Buffer<DeepLink> find_deep_links(const Workers& workers) const {
    constexpr size_t kBatchSize = 16384;
    Bitmap targets(dominators_.size());
    for (NodeId node = 1; node < dominators_.size(); ++node) {
      if (multi_source_nodes_.test(dominators_[node])) targets.set_exclusively(node);
    }
    std::deque<CacheLinePadded<Buffer<DeepLink>>> found(workers.count);
    workers.for_each_batch(dominators_.size(), kBatchSize, [&](unsigned worker, NodeId first, NodeId end) {
      links_.visit_links_to(targets, first, end, [&](std::span<const DeepLink> pairs) {
        for (const DeepLink& link : pairs) __builtin_prefetch(&dominators_[link.target]);
        for (const DeepLink& link : pairs) {
          const NodeId ancestor = dominators_[link.target];
          if (ancestor != dominators_[link.source] && ancestor != link.source) found[worker].push(link);
        }
      });
    });
    Buffer<DeepLink> all;
    for (Buffer<DeepLink>& part : found) all.append(std::exchange(part, {}));
    return all;
  }

  // Moves the source of each link up the dominator tree, to the sibling of its target.
  void lift_links(Buffer<DeepLink> deep_links) {
    Bitmap sources(dominators_.size());
    for (const DeepLink& link : deep_links) sources.set_exclusively(link.source);
    lifted_nodes_ = add_ancestors(std::move(sources), dominators_);
    const auto get_index = [&](NodeId node) { return lifted_nodes_.get_index(node); };
    const uint32_t count = lifted_nodes_.size();
    const CompactMultimap children(count, [&](const auto& add) {
      lifted_nodes_.for_each([&](NodeId node) {
        if (node != 0) add(get_index(dominators_[node]), node);
      });
    });
    const CompactMultimap targets(count, [&](const auto& add) {
      for (const auto& [source, target] : deep_links) add(get_index(source), target);
    });

    deep_links.resize(0);
    Buffer<uint32_t> depths(count);
    Buffer<NodeId> node_by_depth(count);
    Buffer<NodeId> stack;
    for (stack.push(0); !stack.empty();) {
      const NodeId node = stack.pop();
      const uint32_t index = get_index(node);
      depths[index] = node == 0 ? 0 : depths[get_index(dominators_[node])] + 1;
      node_by_depth[depths[index]] = node;
      for (const NodeId target : targets[index]) {
        const NodeId sibling = node_by_depth[depths[get_index(dominators_[target])] + 1];
        if (sibling != target) deep_links.push({sibling, target});
      }
      stack.append(children[index]);
    }
    lifted_links_ = CompactMultimap(count, [&](const auto& add) {
      for (const auto& [sibling, target] : deep_links) add(get_index(sibling), target);
    });
  }

  // Pops several children of `parent` at once, so that their cache misses overlap.
  void visit_children(NodeId parent, uint32_t position, Buffer<NodeId>& stack, Bitmap& visited,
                      PackedArray& positions) const {
    std::array<NodeId, 32> storage;
    const std::span children(storage.data(), std::min(stack.size(), storage.size()));
    for (NodeId& child : children) links_.prefetch_start(child = stack.pop());
    for (const NodeId child : children) {
      links_.prefetch_list(child);
      positions.prefetch(child);
    }
    const auto add_sibling = [&](NodeId node) {
      if (visited.test(node) || dominators_[node] != parent) return;
      visited.set_exclusively(node);
      stack.push(node);
    };
    for (const NodeId child : children) {
      positions.set(child, position);
      links_.for_each_outgoing(child, [&](const Link& link) { add_sibling(link.target); });
      if (lifted_nodes_.contains(child))
        std::ranges::for_each(lifted_links_[lifted_nodes_.get_index(child)], add_sibling);
    }
  }

  const Links& links_;
  const Buffer<NodeId>& dominators_;
  const Bitmap& multi_source_nodes_;
  NodeSubset lifted_nodes_;
  CompactMultimap lifted_links_;
};

Dominators::Dominators(Links links, const Workers& workers) : linked_by_dominator_(links.get_node_count()) {
  const Buffer<NodeId> dominators = find_immediate_dominators(links, workers);
  const NodeId node_count = dominators.size();
  Bitmap parents(node_count);
  for (const NodeId dominator : dominators) parents.set_exclusively(dominator);
  parents_ = NodeSubset(std::move(parents));

  const uint32_t max_position = find_intervals(links, dominators, workers);
  links = {};

  const CompactMultimap by_last_position(size_t{max_position} + 1, [&](const auto& add) {
    for (NodeId node = 1; node < node_count; ++node) add(last_positions_[node], node);
  });
  children_ = CompactMultimap(parents_.size(), [&](const auto& add) {
    for (const NodeId node : by_last_position.get_values()) add(parents_.get_index(dominators[node]), node);
  });
}

uint32_t Dominators::find_intervals(const Links& links, const Buffer<NodeId>& dominators, const Workers& workers) {
  // If all links from a node to its children have the same source object, that object dominates every child.
  Bitmap multi_source_nodes(dominators.size());
  Buffer<uint32_t> only_sources;
  uint32_t max_position = 0;
  parents_.for_each([&](NodeId node) {
    Interval sources{UINT32_MAX, 0};
    links.for_each_outgoing(node, [&](const Link& link) {
      if (dominators[link.target] != node) return;
      linked_by_dominator_.set_exclusively(link.target);
      sources = {std::min(sources.first, link.position), std::max(sources.last, link.position)};
    });
    if (sources.first < sources.last) multi_source_nodes.set_exclusively(node);
    only_sources.push(sources.first < sources.last ? 0 : sources.last);
    max_position = std::max(max_position, sources.last);
  });

  const IntervalSearch search(links, dominators, multi_source_nodes, workers);
  workers.for_each_batch(2, 1, [&](unsigned, size_t index, size_t) {
    PackedArray positions(max_position, dominators.size());
    for (NodeId node = 1; node < dominators.size(); ++node) {
      if (const uint32_t position = only_sources[parents_.get_index(dominators[node])]) positions.set(node, position);
    }
    search.propagate_positions(index == 1, positions);
    (index == 1 ? last_positions_ : first_positions_) = std::move(positions);
  });
  return max_position;
}

}  // namespace jvmwatch::heap
