#include "analysis/heap/folded_heap.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <deque>

#include "analysis/heap/context_tree.h"
#include "analysis/heap/dominators.h"

namespace jvmwatch::heap {
namespace {

// Nodes whose dominator is the same object.
struct Task {
  const NodeId* nodes;
  uint32_t node_count;
  PathId parent;
  ContextId context;
};

// Few enough that each worker gets many tasks.
uint32_t get_max_task_nodes(size_t sibling_count) { return std::clamp<size_t>(sibling_count / 256, 1, 1024); }

struct FoldState {
  const Graph& graph;
  const MarkResult& marks;
  const ContractedGraph& contracted;
  const Dominators& dominators;
  FoldedHeap& result;
  ContextTree contexts;
  Buffer<PathId> path_by_node;
  uint64_t region_bytes;
};

// Pass 3, for one worker: traverses exclusive subtrees in the same preorder as pass 2.
class FoldWorker {
 public:
  explicit FoldWorker(FoldState& state)
      : retained_by_type(state.graph.names.get_type_count()),
        state_(state),
        tree_(state.result.tree),
        contexts_(state.contexts),
        in_context_(state.graph.names.get_type_count()) {}

  void run_task(const Task& task, Buffer<Task>& deferred) {
    switch_context(task.context);
    total_bytes_ = 0;
    for (uint32_t i = 0; i < task.node_count; ++i) {
      state_.contracted.prefetch_ahead(state_.graph, {task.nodes, task.node_count}, i, scratch_);
      fold_subtree(task.nodes[i], task.parent, deferred);
    }
    if (task.context >= context_bytes_.size()) context_bytes_.resize(task.context + 1);
    context_bytes_[task.context] += total_bytes_;
  }

  // Adds the bytes of each task to the classes of its context.
  void finish_retained_bytes() {
    for (size_t context = context_bytes_.size(); context-- > 1;) {
      const auto [parent, type] = contexts_.get_node(context);
      retained_by_type[type] += context_bytes_[context];
      context_bytes_[parent] += context_bytes_[context];
    }
  }

  // Appends the shares by node of the dominator tree.
  void finish_thread_shares(std::vector<ThreadShare>& shares) {
    for (const ThreadShare& share : open_shares_) close_share(share);
    for (const auto& [key, bytes] : closed_shares_) shares.push_back({key.first, key.second, bytes});
  }

  Buffer<SizeTotals> shallow_totals;
  std::vector<uint64_t> retained_by_type;

 private:
  static constexpr TypeId kNoType = UINT32_MAX;

  struct Frame {
    uint64_t bytes_before;
    uint32_t stack_size;
    uint32_t position;
    PathId path;
    TypeId type;        // kNoType unless the object adds its class to the context
    ContextId context;  // 0 until it is needed
  };

  void fold_subtree(NodeId node, PathId parent, Buffer<Task>& deferred) {
    const ScanUnit unit = state_.contracted.units[node];
    const Reachability reachability = state_.marks.get_reachability(unit.object);
    pending_children_ = state_.dominators.get_children(node);
    max_task_nodes_ = get_max_task_nodes(pending_children_.size());
    position_ = 0;
    thread_ = state_.contracted.get_thread(node);

    if (unit.slice_number != 0) {
      state_.graph.scan_slice(unit.object, unit.slice_number - 1, stack_);
      frames_.push({.path = parent, .type = kNoType});
      push_successors(0, reachability, deferred);
    } else {
      const ObjectInfo info = state_.graph.scan_object(unit.object, stack_);
      state_.path_by_node[node] = get_folded_path(node, parent, info.type);
      visit_object(info, state_.path_by_node[node], 0, reachability, deferred);
    }
    while (!frames_.empty()) {
      if (frames_.back().stack_size == stack_.size()) {
        leave_object(frames_.pop());
        continue;
      }
      const Edge edge = stack_.pop();
      const size_t first = stack_.size();
      const ObjectInfo info = state_.graph.scan_object(edge.target, stack_);
      ++position_;
      visit_object(info, tree_.get_child(frames_.back().path, edge.label, info.type), first,
                   Reachability{edge.state >> MarkResult::kReachabilityShift}, deferred);
    }
  }

  // Bounds the memory. Beyond the limit small shares are dropped, so thread counts become lower bounds.
  void close_share(const ThreadShare& share) {
    constexpr size_t kMaxSmallShares = 200'000;
    constexpr uint64_t kMaxSmallShareBytes = 16'384;
    if (share.bytes == 0) return;
    shallow_totals[share.path].single_thread_bytes += share.bytes;
    if (closed_shares_.size() < kMaxSmallShares || share.bytes > kMaxSmallShareBytes) {
      closed_shares_[{share.path, share.thread}] += share.bytes;
    }
  }

  PathId get_folded_path(NodeId node, PathId parent, TypeId type) {
    const PathId root_path = state_.contracted.root_paths[node];
    const PathNode& last = state_.result.root_paths[root_path];
    const bool is_direct = parent == 0 ? last.parent == 0 : state_.dominators.is_direct(node);
    // A root path that folds a linked list ends with the field that refers to the list's head.
    const bool continues_chain = last.repeat_label != 0 && state_.result.tree[parent].type == type;
    const LabelId label = continues_chain ? last.repeat_label : last.label;
    return is_direct ? tree_.get_child(parent, label, type) : tree_.get_indirect_child(parent, root_path, label, type);
  }

  [[gnu::always_inline]] void visit_object(const ObjectInfo& info, PathId path, size_t first, Reachability reachability,
                                           Buffer<Task>& deferred) {
    if (path >= shallow_totals.size()) [[unlikely]] {
      shallow_totals.resize(path + 1);
      open_shares_.resize(path + 1);
    }
    shallow_totals[path].add(info, reachability, state_.region_bytes);
    if (thread_ != kNoThread) {
      ThreadShare& share = open_shares_[path];
      if (share.thread != thread_ || share.bytes == 0) close_share(std::exchange(share, {path, thread_, 0}));
      share.bytes += info.bytes;
    }
    const bool is_new_class = in_context_[info.type] == 0;
    if (stack_.size() == first && info.slice_count == 0) {
      retained_by_type[info.type] += is_new_class ? info.bytes : 0;
    } else {
      in_context_[info.type] = 1;
      frames_.push(
          {total_bytes_, static_cast<uint32_t>(first), position_, path, is_new_class ? info.type : kNoType, 0});
      push_successors(first, reachability, deferred);
    }
    total_bytes_ += info.bytes;
  }

  [[gnu::always_inline]] void push_successors(size_t first, Reachability reachability, Buffer<Task>& deferred) {
    state_.marks.keep_exclusive_edges(stack_, first, reachability, 0, [](const Edge&) {});
    if (!pending_children_.empty()) defer_children(deferred);
  }

  // Those whose interval ends at the current object.
  void defer_children(Buffer<Task>& deferred) {
    const Frame* previous = nullptr;
    for (; !pending_children_.empty(); pending_children_ = pending_children_.subspan(1)) {
      const Dominators::Interval interval = state_.dominators.get_interval(pending_children_.front());
      if (interval.last != position_) break;
      Frame* ancestor = std::ranges::upper_bound(frames_, interval.first, {}, &Frame::position) - 1;
      if (std::exchange(previous, ancestor) == ancestor && deferred.back().node_count < max_task_nodes_) {
        ++deferred.back().node_count;
      } else {
        deferred.push({pending_children_.data(), 1, ancestor->path, get_context(ancestor)});
      }
    }
  }

  void leave_object(const Frame& frame) {
    if (frame.type == kNoType) return;
    retained_by_type[frame.type] += total_bytes_ - frame.bytes_before;
    in_context_[frame.type] = 0;
  }

  ContextId get_context(Frame* frame) {
    Frame* unresolved = frame + 1;
    while (unresolved != frames_.begin() && unresolved[-1].context == 0) --unresolved;
    ContextId context = unresolved == frames_.begin() ? context_ : unresolved[-1].context;
    for (; unresolved <= frame; ++unresolved) {
      if (unresolved->type != kNoType) context = contexts_.get_child(context, unresolved->type);
      unresolved->context = context;
    }
    return context;
  }

  // Updates only the classes in which the two contexts differ.
  void switch_context(ContextId context) {
    ContextId common = context;
    while (context_ != common) {
      if (context_ > common) {
        in_context_[contexts_.get_node(context_).type] = 0;
        context_ = contexts_.get_node(context_).parent;
      } else {
        common = contexts_.get_node(common).parent;
      }
    }
    for (ContextId added = context; added != common; added = contexts_.get_node(added).parent) {
      in_context_[contexts_.get_node(added).type] = 1;
    }
    context_ = context;
  }

  FoldState& state_;
  PathTree::Cursor tree_;
  ContextTree::Cursor contexts_;
  Buffer<uint64_t> context_bytes_;
  Buffer<uint32_t> in_context_;
  Buffer<ThreadShare> open_shares_;  // For each path, the bytes of the last thread that reached it
  boost::unordered_flat_map<std::pair<PathId, uint32_t>, uint64_t> closed_shares_;
  uint32_t thread_ = kNoThread;
  Buffer<Edge> stack_;
  Buffer<Edge> scratch_;
  Buffer<Frame> frames_;
  std::span<const NodeId> pending_children_;
  uint32_t max_task_nodes_ = 0;
  ContextId context_ = 0;
  uint32_t position_ = 0;
  uint64_t total_bytes_ = 0;
};

void fold_exactly(const Graph& graph, const MarkResult& marks, ContractedGraph& contracted,
                  const AnalysisOptions& options, FoldedHeap& result) {
  const Workers& workers = options.workers;
  options.report_phase("analyzing, step 3 of 4: dominators");
  const Dominators dominators(std::move(contracted.links), workers);
  options.report_phase("analyzing, step 4 of 4: retained sizes");
  FoldState state{graph,
                  marks,
                  contracted,
                  dominators,
                  result,
                  {},
                  Buffer<PathId>(contracted.units.size()),
                  options.region_bytes.value_or(UINT64_MAX)};
  std::deque<CacheLinePadded<FoldWorker>> fold_workers;
  for (unsigned worker = 0; worker < workers.count; ++worker) fold_workers.emplace_back(state);

  Buffer<Task> tasks;
  const std::span<const NodeId> top_nodes = dominators.get_children(0);
  const uint32_t max_task_nodes = get_max_task_nodes(top_nodes.size());
  for (size_t i = 0; i < top_nodes.size(); i += max_task_nodes) {
    tasks.push({&top_nodes[i], static_cast<uint32_t>(std::min<size_t>(max_task_nodes, top_nodes.size() - i)), 0, 0});
  }
  WorkPool<Task> pool(std::move(tasks));
  workers.run_parallel([&](unsigned worker) {
    pool.run_worker([&](const Task& task, Buffer<Task>& deferred) { fold_workers[worker].run_task(task, deferred); });
  });

  result.shallow.resize(result.tree.size());
  result.retained_by_type.resize(graph.names.get_type_count());
  for (FoldWorker& fold_worker : fold_workers) {
    fold_worker.finish_thread_shares(result.thread_shares);
    fold_worker.finish_retained_bytes();
    for (PathId path = 0; path < fold_worker.shallow_totals.size(); ++path) {
      result.shallow[path] += fold_worker.shallow_totals[path];
    }
    for (size_t type = 0; type < fold_worker.retained_by_type.size(); ++type) {
      result.retained_by_type[type] += fold_worker.retained_by_type[type];
    }
  }
  for (auto& [object, path] : result.tracked_paths) path = state.path_by_node[contracted.get_node(object)];

  // Several workers may have counted the same pair.
  const auto get_key = [&](const AlternatePath& path) {
    return std::tuple(path.root_path, result.root_paths[path.other.parent].fingerprint, path.other.parent,
                      graph.names.get_label(path.other.label).fingerprint);
  };
  std::ranges::sort(contracted.alternate_paths, {}, get_key);
  for (const AlternatePath& path : contracted.alternate_paths) {
    if (result.alternate_paths.empty() || get_key(result.alternate_paths.back()) != get_key(path)) {
      result.alternate_paths.push_back(path);
    } else {
      result.alternate_paths.back().count += path.count;
    }
  }
}

// Needs one more bit for each ObjectId, and the join nodes of two levels of a breadth-first search.
void fold_approximately(const Graph& graph, const MarkResult& marks, uint64_t region_bytes, FoldedHeap& result) {
  result.is_exact = false;
  PathTree::Cursor tree(result.tree);
  Bitmap visited(graph.id_limit);
  Buffer<Edge> level;
  Buffer<Edge> next_level;
  Buffer<Edge> stack;

  const auto filter_edges = [&](size_t first, Reachability reachability, PathId path) {
    marks.keep_exclusive_edges(stack, first, reachability, path, [&](const Edge& edge) {
      if (visited.set(edge.target)) next_level.push({edge.target, edge.label, path});
    });
  };
  const auto visit_object = [&](const Edge& edge, Reachability reachability) {
    const size_t first = stack.size();
    const ObjectInfo info = graph.scan_object(edge.target, stack);
    const PathId path = tree.get_child(edge.state & MarkResult::kStateMask, edge.label, info.type);
    if (path >= result.shallow.size()) result.shallow.resize(path + 1);
    result.shallow[path].add(info, reachability, region_bytes);
    filter_edges(first, reachability, path);
    return std::pair(path, info.slice_count);
  };
  const auto expand_node = [&](const Edge& join_node) {
    const Reachability reachability = marks.get_reachability(join_node.target);
    const auto [path, slice_count] = visit_object(join_node, reachability);
    if (const auto tracked = result.tracked_paths.find(join_node.target); tracked != result.tracked_paths.end()) {
      tracked->second = path;
    }
    for (uint32_t slice = 0;; ++slice) {
      while (!stack.empty()) {
        const Edge edge = stack.pop();
        visit_object(edge, Reachability{edge.state >> MarkResult::kReachabilityShift});
      }
      if (slice == slice_count) break;
      graph.scan_slice(join_node.target, slice, stack);
      filter_edges(0, reachability, path);
    }
  };

  const auto enqueue_roots = [&](int rank, Buffer<Edge>& queue) {
    for (const Root& root : graph.roots) {
      if (get_root_rank(graph.names.get_label(root.label)) == rank && visited.set(root.object)) {
        queue.push({root.object, root.label, 0});
      }
    }
  };
  Buffer<Edge> threads;
  enqueue_roots(kThreadRoot, threads);
  for (int rank = 0; rank < kRootRankCount; ++rank) {
    rank == kThreadRoot ? next_level.append(threads) : enqueue_roots(rank, next_level);
    while (!next_level.empty()) {
      level.swap(next_level);
      next_level.resize(0);
      std::ranges::for_each(level, expand_node);
    }
  }
  result.shallow.resize(result.tree.size());
}

// Moves the totals of each node of the dominator tree to its objects' preferred path.
void sum_by_root_path(FoldedHeap& result) {
  PathTree::Cursor root_paths(result.root_paths);
  std::vector<PathId>& path_by_node = result.root_path_by_node;
  path_by_node.resize(result.tree.size());
  for (PathId id = 1; id < result.tree.size(); ++id) {
    const PathNode& node = result.tree[id];
    path_by_node[id] =
        node.root_path != 0 ? node.root_path : root_paths.get_child(path_by_node[node.parent], node.label, node.type);
    if (node.repeat_label != 0) result.root_paths.mark_repeating(path_by_node[id], node.repeat_label);
  }
  result.path_totals.resize(result.root_paths.size());
  for (PathId id = 1; id < result.tree.size(); ++id) result.path_totals[path_by_node[id]] += result.shallow[id];
  for (ThreadShare& share : result.thread_shares) share.path = path_by_node[share.path];
  std::ranges::sort(result.thread_shares, {}, &ThreadShare::path);
}

// The JDK wraps its mapping of the modules file in a direct buffer that appears to own its memory.
void exclude_runtime_image(const NameTable& names, FoldedHeap& result) {
  const auto is_image = [&](const PathNode& node) {
    return names.get_type_name(node.type).starts_with("jdk.internal.jimage.");
  };
  for (PathId path = 1; path < result.tree.size(); ++path) {
    SizeTotals& totals = result.shallow[path];
    for (PathId ancestor = path; totals.buffer_count != 0 && ancestor != 0; ancestor = result.tree[ancestor].parent) {
      if (is_image(result.tree[ancestor])) totals.buffer_count = totals.off_heap_bytes = 0;
    }
  }
}

FoldedHeap fold_within_budget(const Graph& graph, const MarkResult& marks, const AnalysisOptions& options,
                              uint64_t budget_bytes) {
  FoldedHeap result(graph.names);
  const auto track_object = [&](std::optional<ObjectId> object) {
    if (object && marks.is_reachable(*object)) result.tracked_paths[*object] = 0;
  };
  for (const Loader& loader : graph.loaders) track_object(loader.object);
  std::ranges::for_each(graph.samples, track_object);

  if (auto contracted = ContractedGraph::build(graph, marks, result.root_paths, options.workers, budget_bytes)) {
    fold_exactly(graph, marks, *contracted, options, result);
    result.contracted.emplace(std::move(*contracted));
  } else {
    fold_approximately(graph, marks, options.region_bytes.value_or(UINT64_MAX), result);
  }
  exclude_runtime_image(graph.names, result);
  sum_by_root_path(result);
  return result;
}

}  // namespace

FoldedHeap fold_heap(const Graph& graph, const MarkResult& marks, const AnalysisOptions& options) {
  options.report_phase("analyzing, step 2 of 4: paths");
  try {
    return fold_within_budget(graph, marks, options, options.dominator_budget_bytes);
  } catch (const std::bad_alloc&) {
    return fold_within_budget(graph, marks, options, 0);
  }
}

}  // namespace jvmwatch::heap
