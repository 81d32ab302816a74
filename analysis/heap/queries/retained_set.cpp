#include "analysis/heap/queries/retained_set.h"

#include <deque>

#include "analysis/heap/queries/object_walker.h"

namespace jvmwatch::heap {
namespace {

// The first round starts at the GC roots, and follows no link from an instance or from below one. It only *claims* the
// targets. The second round starts at the claimed join nodes that the first has not reached: they are retained.
class RetainedSetWalker {
 public:
  struct State {
    PathId path;
    PathId owner;   // The path of the nearest instance, or 0 outside the retained set
    LabelId field;  // The edge that leaves that instance
  };

  RetainedSetWalker(const QueryContext& context, std::span<const TypeId> types)
      : context_(context),
        walker_(context),
        is_selected_(context.names.get_type_count()),
        is_reached_(context.get_node_count()),
        claims_(Buffer<uint64_t>::create_sparse(context.get_node_count())) {
    for (const TypeId type : types) is_selected_[type] = 1;
    for (unsigned worker = 0; worker < context.workers.count; ++worker) workers_.emplace_back(context);
  }

  void walk_heap(RetainedSet& result) {
    for (const Root& root : context_.graph.roots) visit_link(0, {root.object, root.label, 0}, {});
    walker_.walk_enqueued(*this);
    is_first_round_ = false;
    for (const Worker& worker : workers_) {
      for (const ObjectId object : worker.claimed) {
        if (!is_reached_.test(context_.get_node(object))) walker_.enqueue(0, object);
      }
    }
    walker_.walk_enqueued(*this);

    const PathId path_count = context_.heap.root_paths.size();
    result.instances_by_path.resize(path_count);
    result.bytes_by_path.resize(path_count);
    result.by_type.resize(context_.names.get_type_count());
    result.by_field.resize(context_.names.get_label_count());
    for (const Worker& worker : workers_) {
      for (PathId path = 0; path < path_count; ++path) {
        result.instances_by_path[path] += worker.by_owner[path].objects;
        result.bytes_by_path[path] += worker.by_owner[path].bytes;
      }
      for (size_t type = 0; type < result.by_type.size(); ++type) result.by_type[type] += worker.by_type[type];
      for (size_t field = 0; field < result.by_field.size(); ++field) result.by_field[field] += worker.by_field[field];
    }
  }

  State get_state(ObjectId join_node) {
    const NodeId node = context_.get_node(join_node);
    const PathId path = context_.heap.contracted->root_paths[node];
    if (is_first_round_) return {path, 0, 0};
    const uint64_t claim = std::exchange(claims_[node], kClosedClaim);
    return {path, static_cast<PathId>(claim >> 32), static_cast<LabelId>(claim)};
  }

  void visit_object(unsigned worker, const VisitedObject& object, State& state) {
    Worker& own = workers_[worker];
    const bool is_instance = is_selected_[object.info.type] != 0;
    if (object.label) {
      if (is_instance || !object.edges.empty())
        state.path = own.paths.get_child(state.path, *object.label, object.info.type);
      if (state.field == kNoField) state.field = *object.label;
    }
    if (is_instance) state = {state.path, state.path, kNoField};
    if (state.owner == 0) return;
    own.by_owner[state.owner] += {is_instance ? 1U : 0U, object.info.bytes};
    own.by_type[object.info.type] += {1, object.info.bytes};
    if (!is_instance) own.by_field[state.field] += {1, object.info.bytes};
  }

  void visit_link(unsigned worker, const Edge& edge, const State& state) {
    const NodeId node = context_.get_node(edge.target);
    if (is_reached_.test(node)) return;
    if (state.owner == 0) {
      if (is_reached_.set(node)) walker_.enqueue(worker, edge.target);
      return;
    }
    // Within a level the best claim wins, so that the result does not depend on timing.
    const uint64_t claim = uint64_t{state.owner} << 32 | (state.field == kNoField ? edge.label : state.field);
    const std::atomic_ref slot(claims_[node]);
    uint64_t current = slot.load(std::memory_order_acquire);
    while (current == 0 || (current != kClosedClaim && current != claim && rank_claim(claim) < rank_claim(current))) {
      if (!slot.compare_exchange_weak(current, claim)) continue;
      if (current != 0) return;
      return is_first_round_ ? workers_[worker].claimed.push(edge.target) : walker_.enqueue(worker, edge.target);
    }
  }

 private:
  static constexpr LabelId kNoField = UINT32_MAX;  // The object is an instance
  static constexpr uint64_t kClosedClaim = UINT64_MAX;

  struct Worker {
    explicit Worker(const QueryContext& context)
        : paths(context.heap.root_paths),
          by_owner(Buffer<ObjectTotals>::create_sparse(context.heap.root_paths.capacity())),
          by_type(context.names.get_type_count()),
          by_field(context.names.get_label_count()) {}

    PathTree::Cursor paths;
    Buffer<ObjectTotals> by_owner;  // Counts only the instances
    Buffer<ObjectTotals> by_type;
    Buffer<ObjectTotals> by_field;
    Buffer<ObjectId> claimed;  // In the first round
  };

  // The path with the most instances is first.
  std::tuple<uint64_t, uint32_t, uint32_t> rank_claim(uint64_t claim) const {
    const PathId owner = claim >> 32;
    const Buffer<SizeTotals>& totals = context_.heap.path_totals;
    return {owner < totals.size() ? ~totals[owner].objects : UINT64_MAX, context_.heap.root_paths[owner].fingerprint,
            context_.names.get_label(static_cast<LabelId>(claim)).fingerprint};
  }

  const QueryContext& context_;
  ObjectWalker<State> walker_;
  std::vector<uint8_t> is_selected_;  // By type
  Bitmap is_reached_;                 // By node, in the first round
  Buffer<uint64_t> claims_;           // By node: State::owner and State::field, 0 or kClosedClaim
  std::deque<CacheLinePadded<Worker>> workers_;
  bool is_first_round_ = true;
};

}  // namespace

RetainedSet::RetainedSet(const QueryContext& context, std::span<const TypeId> types) {
  RetainedSetWalker(context, types).walk_heap(*this);
  context.heap.path_totals.resize(context.heap.root_paths.size());
}

}  // namespace jvmwatch::heap
