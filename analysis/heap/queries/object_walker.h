#pragma once

#include "analysis/heap/queries/query_context.h"

namespace jvmwatch::heap {

struct VisitedObject {
  ObjectId id;
  std::optional<LabelId> label;  // Of its only incoming edge. Absent for a join node
  ObjectInfo info;
  std::span<const Edge> edges;  // Without the elements of a sliced array
};

// Traverses exclusive subtrees in parallel, and passes a State from each object to those that it retains. It works in
// levels: a join node that is enqueued during one level is traversed in the next. A visitor has these members:
//
//   State get_state(ObjectId join_node)                        Called before the node's level
//   void visit_object(unsigned worker, const VisitedObject&, State&)  Changes the parent's state into the object's
//   void visit_link(unsigned worker, const Edge&, const State&)       For each retaining edge to a join node
template <typename State>
class ObjectWalker {
 public:
  explicit ObjectWalker(const QueryContext& context) : context_(context), workers_(context.workers.count) {}

  void enqueue(unsigned worker, ObjectId join_node) { workers_[worker].next_level.push({{join_node, 0}, {}}); }

  // Returns once no join node is enqueued.
  template <typename Visitor>
  void walk_enqueued(Visitor& visitor) {
    while (true) {
      level_.resize(0);
      for (Worker& worker : workers_) {
        level_.append(worker.next_level);
        worker.next_level.resize(0);
      }
      if (level_.empty()) return;
      for (Task& task : level_) {
        if (task.unit.slice_number == 0) task.state = visitor.get_state(task.unit.object);
      }
      run_batches(level_.size(), [&](unsigned worker, size_t index) {
        context_.graph.prefetch_object(level_[std::min(index + kPrefetchDistance, level_.size() - 1)].unit.object);
        return walk(worker, level_[index], visitor);
      });
    }
  }

  // Traverses every join node for which `is_included(NodeId)` is true. Visitor::get_state() must be thread-safe.
  template <typename Visitor, typename IsIncluded>
  void walk_all(Visitor& visitor, const IsIncluded& is_included) {
    run_batches(context_.get_node_count(), [&](unsigned worker, size_t node) -> uint64_t {
      if (node == 0 || !is_included(node)) return 0;
      const ScanUnit unit = context_.heap.contracted->units[node];
      return unit.slice_number != 0 ? 0 : walk(worker, {unit, visitor.get_state(unit.object)}, visitor);
    });
    walk_enqueued(visitor);
  }

 private:
  // Starting the other workers costs about as much as visiting this many objects.
  static constexpr uint64_t kMinParallelObjects = 20'000;
  static constexpr size_t kPrefetchDistance = 8;

  struct Task {
    ScanUnit unit;
    State state;
  };

  struct Worker {
    Buffer<Edge> edges;    // The state of an edge is the depth of its source
    Buffer<State> states;  // Of the current object's ancestors, by depth
    Buffer<Task> next_level;
  };

  // `run_item` returns the number of objects that it visited.
  template <typename RunItem>
  void run_batches(size_t item_count, const RunItem& run_item) {
    size_t done_count = 0;
    for (uint64_t objects = 0; done_count < item_count && objects < kMinParallelObjects; ++done_count) {
      objects += run_item(0, done_count);
    }
    const size_t batch_size = std::clamp<size_t>(item_count / 256, 1, 1024);
    context_.workers.for_each_batch(item_count - done_count, batch_size,
                                    [&](unsigned worker, size_t first, size_t end) {
                                      for (size_t index = first; index < end; ++index)
                                        run_item(worker, done_count + index);
                                    });
  }

  template <typename Visitor>
  uint64_t walk(unsigned worker, const Task& task, Visitor& visitor) {
    Worker& own = workers_[worker];
    const auto push_successors = [&](size_t first, Reachability reachability, uint32_t depth, const State& state) {
      own.states.resize(depth + 1);
      own.states[depth] = state;
      context_.marks.keep_exclusive_edges(own.edges, first, reachability, depth,
                                          [&](const Edge& edge) { visitor.visit_link(worker, edge, state); });
    };
    const ObjectId start = task.unit.object;
    State state = task.state;
    if (task.unit.slice_number != 0) {
      context_.graph.scan_slice(start, task.unit.slice_number - 1, own.edges);
    } else {
      const ObjectInfo info = context_.graph.scan_object(start, own.edges);
      visitor.visit_object(worker, {start, std::nullopt, info, own.edges}, state);
      for (uint32_t slice = 1; slice <= info.slice_count; ++slice) own.next_level.push({{start, slice}, state});
    }
    uint64_t object_count = 1 + own.edges.size();
    push_successors(0, context_.marks.get_reachability(start), 0, state);
    for (; !own.edges.empty(); ++object_count) {
      const Edge edge = own.edges.pop();
      const size_t first = own.edges.size();
      const uint32_t depth = edge.state & MarkResult::kStateMask;
      const ObjectInfo info = context_.graph.scan_object(edge.target, own.edges);
      state = own.states[depth];
      visitor.visit_object(worker, {edge.target, edge.label, info, {own.edges.begin() + first, own.edges.end()}},
                           state);
      if (own.edges.size() == first) continue;
      push_successors(first, Reachability{edge.state >> MarkResult::kReachabilityShift}, depth + 1, state);
    }
    return object_count;
  }

  const QueryContext& context_;
  std::vector<CacheLinePadded<Worker>> workers_;
  Buffer<Task> level_;
};

}  // namespace jvmwatch::heap
