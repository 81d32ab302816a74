#include "analysis/heap/marking.h"

#include <deque>
#include <ranges>
#include <unordered_set>

namespace jvmwatch::heap {
namespace {

constexpr uint32_t kMaxSubtreeDepth = 256;
constexpr uint32_t kMaxSubtreeObjects = 65536;

}  // namespace

// One worker's marking state.
class MarkResult::Marker {
 public:
  Marker(const Graph& graph, MarkResult& marks, TypeId virtual_thread_type)
      : by_type(graph.names.get_type_count()),
        graph_(graph),
        marks_(marks),
        virtual_thread_type_(virtual_thread_type) {}

  // Records a reference to `object`. Returns true if it is the first.
  [[gnu::always_inline]] bool mark(ObjectId object, Reachability reachability) {
    if (reachability == kStrong) {
      if (!marks_.marked_.test(object) && marks_.marked_.set(object)) return true;
    } else {
      // The bit in marked_as_ is set first, so a marked object without it was marked in an earlier round.
      if (marks_.marked_.test(object) && !marks_.marked_as_[reachability].test(object)) return false;
      if (marks_.marked_as_[reachability].set(object)) return marks_.marked_.set(object);
    }
    mark_join_node(object, reachability);
    return false;
  }

  [[gnu::always_inline]] void mark_join_node(ObjectId object, Reachability reachability) {
    if (reachability == kWeak || marks_.join_nodes.test(object)) return;
    const bool may_be_first = marks_.join_nodes.get_word(object) == 0;
    if (marks_.join_nodes.set(object) && may_be_first) join_node_words.push(object / 64 * 64);
  }

  void mark_subtree(ScanUnit start, Reachability reachability, Buffer<ScanUnit>& deferred) {
    if (start.slice_number == 0) {
      stack_.push({start.object, kElement, 0});
    } else {
      graph_.scan_slice(start.object, start.slice_number - 1, stack_);
      keep_newly_marked(start.object, 0, reachability, 1);
    }
    if (deferred.size() >= VisitQueue::kLength)
      graph_.prefetch_object(deferred.end()[-int{VisitQueue::kLength}].object);
    ObjectId previous = start.object;
    for (uint32_t visited_count = 0; has_next(reachability); ++visited_count) {
      const auto [object, depth] = take_next(previous);
      previous = object;
      if (depth >= kMaxSubtreeDepth || visited_count >= kMaxSubtreeObjects) [[unlikely]] {
        if (reachability != kWeak) cut_objects.push(object);
        deferred.push({object, 0});
        continue;
      }
      const size_t first = stack_.size();
      const ObjectInfo info = graph_.scan_object(object, stack_);
      by_reachability[reachability] += {1, info.bytes};
      if (reachability != kWeak) by_type[info.type] += {1, info.bytes};
      if (info.type == virtual_thread_type_) [[unlikely]] {
        if (reachability == kStrong && virtual_threads.size() < graph_.max_virtual_threads) {
          virtual_threads.push_back(object);
        }
      }
      if (info.slice_count != 0) [[unlikely]] {
        mark_join_node(object, reachability);
        if (reachability != kWeak) sliced_arrays.push({object, info.slice_count});
        for (uint32_t slice = 1; slice <= info.slice_count; ++slice) deferred.push({object, slice});
      }
      if (stack_.size() != first) keep_newly_marked(object, first, reachability, depth + 1);
    }
  }

  std::array<ObjectTotals, 4> by_reachability;
  std::vector<ObjectTotals> by_type;
  std::array<Buffer<ObjectId>, 4> referents;  // Start objects of each round
  Buffer<uint64_t> join_node_words;
  Buffer<ObjectId> cut_objects;
  Buffer<SlicedArray> sliced_arrays;
  std::vector<ObjectId> virtual_threads;

 private:
  struct Visit {
    ObjectId object;
    uint32_t depth;
  };

  // Delays visits, to give their prefetches time to complete.
  struct VisitQueue {
    static constexpr uint32_t kLength = 16;

    bool empty() const { return head == tail; }
    bool is_full() const { return tail - head == kLength; }
    void push(Visit visit) {
      objects[tail % kLength] = visit.object;
      depths[tail++ % kLength] = visit.depth;
    }
    Visit pop() {
      const uint64_t index = head++ % kLength;
      return {objects[index], depths[index]};
    }

    std::array<ObjectId, kLength> objects{};
    std::array<uint32_t, kLength> depths{};
    uint64_t head = 0;
    uint64_t tail = 0;
  };

  static bool is_near(ObjectId first, ObjectId second, ObjectId max_distance) {
    return first - second + max_distance <= 2 * max_distance;
  }

  [[gnu::always_inline]] bool has_next(Reachability reachability) {
    while (stack_.empty() && unscanned_.empty()) {
      if (unmarked_.empty()) return false;
      if (const auto [object, depth] = unmarked_.pop(); mark(object, reachability))
        stack_.push({object, kElement, depth});
    }
    return true;
  }

  // An object that is far from the previous one waits while others are scanned.
  [[gnu::always_inline]] Visit take_next(ObjectId previous) {
    constexpr ObjectId kMaxDistance = 128;
    while (!stack_.empty()) {
      const Edge edge = stack_.pop();
      if (is_near(edge.target, previous, kMaxDistance)) return {edge.target, edge.state};
      graph_.prefetch_object(edge.target);
      unscanned_.push({edge.target, edge.state});
      if (unscanned_.is_full()) break;
    }
    return unscanned_.pop();
  }

  // An edge whose bits are far from those of `source` waits while others are marked.
  [[gnu::always_inline]] void keep_newly_marked(ObjectId source, size_t first, Reachability reachability,
                                                uint32_t depth) {
    constexpr ObjectId kMaxDistance = 4096;
    Edge* kept = stack_.begin() + first;
    for (const Edge& edge : std::span(kept, stack_.end())) {
      if (const Reachability propagated = propagate_reachability(reachability, edge.label); propagated != reachability)
          [[unlikely]] {
        if (!marks_.marked_.test(edge.target)) referents[propagated].push(edge.target);
        continue;
      }
      Visit visit{edge.target, depth};
      if (!is_near(edge.target, source, kMaxDistance)) {
        marks_.marked_.prefetch(edge.target);
        marks_.join_nodes.prefetch(edge.target);
        unmarked_.push(visit);
        if (!unmarked_.is_full()) continue;
        visit = unmarked_.pop();
      }
      if (mark(visit.object, reachability)) kept++->assign(visit.object, kElement, visit.depth);
    }
    stack_.set_end(kept);
  }

  const Graph& graph_;
  MarkResult& marks_;
  const TypeId virtual_thread_type_;
  Buffer<Edge> stack_;
  VisitQueue unmarked_;
  VisitQueue unscanned_;
};

void MarkResult::add_virtual_thread_roots(Graph& graph, std::vector<ObjectId> threads, Marker& marker) {
  std::unordered_set<ObjectId> listed_threads;
  for (const Root& root : graph.roots) {
    if (graph.names.get_label(root.label).kind == v1::PathStep::THREAD) listed_threads.insert(root.object);
  }
  std::erase_if(threads, [&](ObjectId thread) { return listed_threads.contains(thread); });
  std::ranges::sort(threads);
  const size_t first_index = graph.roots.size();
  for (const ObjectId thread : threads | std::views::take(graph.max_virtual_threads)) {
    graph.add_virtual_thread_roots(thread);
  }
  const auto is_invalid = [&](const Root& root) {
    return !marked_.test(root.object) || get_reachability(root.object) != kStrong;
  };
  graph.roots.erase(std::remove_if(graph.roots.begin() + first_index, graph.roots.end(), is_invalid),
                    graph.roots.end());
  for (const Root& root : graph.roots | std::views::drop(first_index)) marker.mark_join_node(root.object, kStrong);
}

MarkResult::MarkResult(Graph& graph, const Workers& workers)
    : join_nodes(graph.id_limit), graph_(graph), marked_(graph.id_limit) {
  const TypeId virtual_thread_type = graph.names.add_type("java.lang.VirtualThread");
  by_type.resize(graph.names.get_type_count());
  std::deque<CacheLinePadded<Marker>> markers;
  for (unsigned worker = 0; worker < workers.count; ++worker) markers.emplace_back(graph, *this, virtual_thread_type);
  Marker& first = markers.front();
  for (const Root& root : graph.roots) {
    first.referents[kStrong].push(root.object);
    first.mark_join_node(root.object, kStrong);
  }

  for (const Reachability reachability : {kStrong, kSoft, kFinalizable, kWeak}) {
    if (reachability != kStrong) marked_as_[reachability] = Bitmap(graph.id_limit);
    Buffer<ScanUnit> start_units;
    for (Marker& marker : markers) {
      for (const ObjectId object : std::exchange(marker.referents[reachability], {})) {
        if (first.mark(object, reachability)) start_units.push({object, 0});
      }
    }
    if (start_units.empty()) continue;
    WorkPool<ScanUnit> pool(std::move(start_units));
    workers.run_parallel([&](unsigned worker) {
      pool.run_worker([&](ScanUnit unit, Buffer<ScanUnit>& deferred) {
        markers[worker].mark_subtree(unit, reachability, deferred);
      });
    });
    for (const Marker& marker : markers) by_reachability[reachability] += marker.by_reachability[reachability];
  }

  const auto track_object = [&](std::optional<ObjectId> object) {
    if (object && is_reachable(*object)) first.mark_join_node(*object, kStrong);
  };
  for (const Loader& loader : graph.loaders) track_object(loader.object);
  std::ranges::for_each(graph.samples, track_object);
  std::vector<ObjectId> virtual_threads;
  for (const Marker& marker : markers) virtual_threads.append_range(marker.virtual_threads);
  add_virtual_thread_roots(graph, std::move(virtual_threads), first);

  for (Marker& marker : markers) {
    for (const ObjectId object : std::exchange(marker.cut_objects, {})) {
      if (is_join_node(object)) continue;
      first.mark_join_node(object, kStrong);
      cut_nodes.push(object);
    }
  }

  for (const Marker& marker : markers) {
    join_node_words.append(marker.join_node_words);
    sliced_arrays.append(marker.sliced_arrays);
    for (size_t type = 0; type < by_type.size(); ++type) by_type[type] += marker.by_type[type];
  }
  std::ranges::sort(join_node_words);
  join_node_words.set_end(std::unique(join_node_words.begin(), join_node_words.end()));
  std::ranges::sort(sliced_arrays, {}, &SlicedArray::object);
}

}  // namespace jvmwatch::heap
