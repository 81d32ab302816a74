#pragma once

#include "analysis/heap/folded_heap.h"

namespace jvmwatch::heap {

// The subtree totals and the children of each node of a PathTree.
struct TreeSizes {
  TreeSizes(const PathTree& tree, std::span<const SizeTotals> shallow) : retained(shallow.begin(), shallow.end()) {
    for (PathId node = tree.size() - 1; node > 0; --node) retained[tree[node].parent] += retained[node];
    children = CompactMultimap(tree.size(), [&](const auto& add) {
      for (PathId node = 1; node < tree.size(); ++node) add(tree[node].parent, node);
    });
    // Sorting copies of the keys avoids a cache miss for each comparison.
    std::vector<std::tuple<uint64_t, uint32_t, PathId>> keys;
    for (PathId node = 0; node < tree.size(); ++node) {
      if (children[node].size() < 2) continue;
      keys.clear();
      for (const PathId child : children[node])
        keys.emplace_back(~retained[child].bytes, tree[child].fingerprint, child);
      std::ranges::sort(keys);
      std::ranges::transform(keys, children[node].begin(), [](const auto& key) { return std::get<2>(key); });
    }
  }

  std::vector<SizeTotals> retained;
  CompactMultimap children;  // Largest first
};

}  // namespace jvmwatch::heap
