#pragma once

#include "analysis/heap/folded_heap.h"

namespace jvmwatch::heap {

// A finished analysis, which the queries extend.
struct QueryContext {
  // These three require `heap.is_exact`.
  NodeId get_node(ObjectId join_node) const { return heap.contracted->get_node(join_node); }
  PathId get_path(ObjectId join_node) const { return heap.contracted->root_paths[get_node(join_node)]; }
  size_t get_node_count() const { return heap.contracted->units.size(); }

  const Graph& graph;
  const NameTable& names;
  const MarkResult& marks;
  FoldedHeap& heap;
  const Workers& workers;
};

using ClassRows = google::protobuf::RepeatedPtrField<v1::HeapClass>;
using TypeTotals = std::pair<TypeId, ObjectTotals>;

// Appends the `max_count` largest classes that have instances.
void add_largest_classes(const NameTable& names, std::vector<TypeTotals> totals, size_t max_count, ClassRows& rows);
void add_largest_classes(const NameTable& names, std::span<const ObjectTotals> by_type, size_t max_count,
                         ClassRows& rows);

// Adds the value of each node of `tree` to those of its ancestors.
std::vector<uint64_t> sum_subtrees(const PathTree& tree, std::vector<uint64_t> values);
std::vector<uint64_t> sum_subtree_bytes(const PathTree& tree, std::span<const SizeTotals> shallow);

// Keeps the `max_count` first elements in the order of `get_key`, sorted.
template <typename Element, typename GetKey>
void keep_first_sorted(std::vector<Element>& elements, size_t max_count, const GetKey& get_key) {
  const auto end = elements.begin() + std::min(max_count, elements.size());
  std::ranges::partial_sort(elements, end, {}, get_key);
  elements.erase(end, elements.end());
}

}  // namespace jvmwatch::heap
