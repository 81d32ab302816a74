#pragma once

#include <unordered_map>

#include "analysis/heap/analysis.h"
#include "analysis/heap/contracted_graph.h"

namespace jvmwatch::heap {

struct SizeTotals {
  uint64_t objects;
  uint64_t bytes;
  uint64_t off_heap_bytes;
  uint64_t buffer_count;  // Objects that have off-heap bytes
  uint64_t soft_bytes;
  uint64_t finalizer_bytes;
  uint64_t single_thread_bytes;  // Of objects that one thread alone retains
  uint64_t humongous_objects;
  uint64_t humongous_bytes;
  uint64_t padding_bytes;

  // `region_bytes` is G1's region size, or UINT64_MAX.
  void add(const ObjectInfo& info, Reachability reachability, uint64_t region_bytes) {
    ++objects;
    bytes += info.bytes;
    if (info.bytes > region_bytes / 2) [[unlikely]] {
      ++humongous_objects;
      humongous_bytes += info.bytes;
      padding_bytes += (region_bytes - info.bytes % region_bytes) % region_bytes;
    }
    if (info.off_heap_bytes != 0 || reachability != kStrong) [[unlikely]] {
      off_heap_bytes += info.off_heap_bytes;
      buffer_count += info.off_heap_bytes != 0 ? 1 : 0;
      soft_bytes += reachability == kSoft ? info.bytes : 0;
      finalizer_bytes += reachability == kFinalizable ? info.bytes : 0;
    }
  }

  void operator+=(const SizeTotals& other) {
    objects += other.objects;
    bytes += other.bytes;
    off_heap_bytes += other.off_heap_bytes;
    buffer_count += other.buffer_count;
    soft_bytes += other.soft_bytes;
    finalizer_bytes += other.finalizer_bytes;
    single_thread_bytes += other.single_thread_bytes;
    humongous_objects += other.humongous_objects;
    humongous_bytes += other.humongous_bytes;
    padding_bytes += other.padding_bytes;
  }
};

// The bytes of a path's objects that `thread` alone retains.
struct ThreadShare {
  PathId path;
  uint32_t thread;
  uint64_t bytes;
};

// The dominator tree and the tree of preferred paths, both folded by field and class. Each reachable object is in
// exactly one node of each.
struct FoldedHeap {
  explicit FoldedHeap(const NameTable& names)
      : tree(PathTree::make_folding(names)), root_paths(PathTree::make_folding(names)) {}

  PathTree tree;
  PathTree root_paths;                         // Reference paths from the GC roots, indexed by PathNode::root_path
  Buffer<SizeTotals> shallow;                  // For each node of `tree`
  std::vector<PathId> root_path_by_node;       // For each node of `tree`
  Buffer<SizeTotals> path_totals;              // For each node of `root_paths`
  std::vector<ThreadShare> thread_shares;      // Sorted by their node of `root_paths`. Empty unless `is_exact`
  std::vector<AlternatePath> alternate_paths;  // Sorted by `root_path`
  std::unordered_map<ObjectId, PathId> tracked_paths;  // The node of `tree` of each reachable loader and sample

  bool is_exact = true;
  std::vector<uint64_t> retained_by_type;  // Empty unless `is_exact`

  // Present if `is_exact`. The queries use its `units`, `root_paths` and get_node().
  std::optional<ContractedGraph> contracted;
};

// If exact dominators would exceed their budget or a resource limit, a shared object is attributed to the first path to
// reach it.
FoldedHeap fold_heap(const Graph& graph, const MarkResult& marks, const AnalysisOptions& options);

}  // namespace jvmwatch::heap
