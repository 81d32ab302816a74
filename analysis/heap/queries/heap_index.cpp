#include <boost/unordered/unordered_flat_map.hpp>

#include <ranges>

#include "analysis/heap/holder_path.h"
#include "analysis/heap/queries/holder_fields.h"
#include "analysis/heap/queries/object_walker.h"
#include "analysis/heap/queries/queries.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kMaxIndexedDominators = 20'000;
constexpr int kMaxIndexedClasses = 250'000;  // Keeps the result within the 64 MiB that a child process can return
constexpr int kLargeClassCount = 2000;
constexpr size_t kMaxLargeClassPaths = 20;
constexpr size_t kMaxSmallClassPaths = 3;

void index_dominators(const QueryContext& context, v1::HeapIndex& index) {
  const PathTree& tree = context.heap.tree;
  const std::vector<uint64_t> retained = sum_subtree_bytes(tree, context.heap.shallow);
  auto nodes = std::views::iota(PathId{1}, tree.size()) | std::ranges::to<std::vector>();
  // A parent precedes its children: it retains at least as much, and has a lower id.
  keep_first_sorted(nodes, kMaxIndexedDominators, [&](PathId node) { return std::pair(~retained[node], node); });
  std::vector<uint32_t> numbers(tree.size());
  for (const PathId node : nodes) {
    v1::IndexNode& row = *index.add_dominators();
    numbers[node] = index.dominators_size();
    row.set_parent(numbers[tree[node].parent]);
    row.set_via(format_label(context.names.get_label(tree[node].label)));
    row.set_class_name(context.names.get_type_name(tree[node].type));
    row.set_instances(context.heap.shallow[node].objects);
    row.set_shallow_bytes(context.heap.shallow[node].bytes);
    row.set_retained_bytes(retained[node]);
    row.set_shared(tree[node].root_path != 0);
  }
}

// A path tree that is full has no node for further classes. This counts the instances of those by holder.
class HolderCounter {
 public:
  struct Count {
    TypeId type;
    LabelId holder;
    uint64_t instances;
  };

  HolderCounter(const QueryContext& context, const HolderFields& holders, std::vector<bool> is_counted)
      : context_(context), holders_(holders), is_counted_(std::move(is_counted)), workers_(context.workers.count) {}

  // Sorted by type, and then with the most instances first.
  std::vector<Count> count_instances() {
    ObjectWalker<LabelId>(context_).walk_all(*this, [](NodeId) { return true; });
    for (const Worker& worker : workers_ | std::views::drop(1)) {
      for (const auto& [key, instances] : worker.counts) workers_[0].counts[key] += instances;
    }
    std::vector<Count> counts;
    counts.reserve(workers_[0].counts.size());
    for (const auto& [key, instances] : workers_[0].counts) counts.push_back({key.first, key.second, instances});
    std::ranges::sort(counts, {},
                      [](const Count& count) { return std::tuple(count.type, ~count.instances, count.holder); });
    return counts;
  }

  LabelId get_state(ObjectId join_node) const { return holders_.get_holder(context_.get_path(join_node)); }
  void visit_link(unsigned /*worker*/, const Edge& /*edge*/, LabelId /*holder*/) const {}
  void visit_object(unsigned worker, const VisitedObject& object, LabelId& holder) {
    if (object.label) holder = holders_.follow_edge(holder, *object.label);
    if (is_counted_[object.info.type]) ++workers_[worker].counts[{object.info.type, holder}];
  }

 private:
  struct Worker {
    boost::unordered_flat_map<std::pair<TypeId, LabelId>, uint64_t> counts;
  };

  const QueryContext& context_;
  const HolderFields& holders_;
  const std::vector<bool> is_counted_;  // By type
  std::vector<CacheLinePadded<Worker>> workers_;
};

class PathIndexer {
 public:
  PathIndexer(const QueryContext& context, v1::HeapIndex& index)
      : context_(context),
        paths_(context.heap.root_paths),
        holders_(context.names, paths_),
        retained_(sum_subtree_bytes(paths_, context.heap.path_totals)),
        nodes_by_type_(context.names.get_type_count(),
                       [&](const auto& add) {
                         for (PathId node = 1; node < paths_.size(); ++node) {
                           if (context.heap.path_totals[node].objects != 0) add(paths_[node].type, node);
                         }
                       }),
        numbers_(paths_.size()),
        index_(index) {
    std::vector<bool> lacks_path(context.names.get_type_count());
    for (TypeId type = 0; type < context.marks.by_type.size(); ++type) {
      lacks_path[type] = context.marks.by_type[type].objects != 0 && nodes_by_type_[type].empty();
    }
    if (context.heap.is_exact && std::ranges::contains(lacks_path, true)) {
      counts_without_path_ = HolderCounter(context, holders_, std::move(lacks_path)).count_instances();
    }
  }

  void add_holders(v1::HeapClass& row, size_t max_count) {
    const TypeId type = context_.names.find_type(row.name()).value_or(kUnknownType);
    for (const HolderCounter::Count& count :
         std::ranges::equal_range(counts_without_path_, type, {}, &HolderCounter::Count::type) |
             std::views::take(max_count)) {
      v1::IndexNode& holder = *row.add_holders();
      holder.set_via(format_label(context_.names.get_label(count.holder)));
      holder.set_instances(count.instances);
    }
    const std::span<PathId> nodes = nodes_by_type_[type];
    std::ranges::sort(nodes, {}, [&](PathId node) { return std::pair(~retained_[node], paths_[node].fingerprint); });
    for (const PathId node : nodes | std::views::take(max_count)) {
      v1::IndexNode& holder = *row.add_holders() = describe_node(node);
      holder.set_retained_bytes(retained_[node]);
    }
  }

 private:
  // Adds the node's ancestors to the index. PathTree bounds the depth of the recursion.
  v1::IndexNode describe_node(PathId node) {
    const PathId parent = paths_[node].parent;
    if (parent != 0 && numbers_[parent] == 0) {
      v1::IndexNode ancestor = describe_node(parent);
      ancestor.set_class_name(context_.names.get_type_name(paths_[parent].type));
      *index_.add_paths() = std::move(ancestor);
      numbers_[parent] = index_.paths_size();
    }
    v1::IndexNode row;
    row.set_parent(numbers_[parent]);
    row.set_via(format_label(context_.names.get_label(paths_[node].label)));
    row.set_instances(context_.heap.path_totals[node].objects);
    row.set_holder(holders_.get_holder(node) == paths_[node].label);
    return row;
  }

  const QueryContext& context_;
  const PathTree& paths_;
  const HolderFields holders_;
  const std::vector<uint64_t> retained_;
  const CompactMultimap nodes_by_type_;
  std::vector<uint32_t> numbers_;  // For each node, its index in HeapIndex.paths plus 1, or 0
  v1::HeapIndex& index_;
  std::vector<HolderCounter::Count> counts_without_path_;
};

}  // namespace

void add_index(const QueryContext& context, v1::HeapAnalysis& result) {
  index_dominators(context, *result.mutable_index());
  PathIndexer indexer(context, *result.mutable_index());
  for (int rank = 0; rank < std::min(result.classes_size(), kMaxIndexedClasses); ++rank) {
    indexer.add_holders(*result.mutable_classes(rank),
                        rank < kLargeClassCount ? kMaxLargeClassPaths : kMaxSmallClassPaths);
  }
}

}  // namespace jvmwatch::heap
