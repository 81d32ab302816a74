#include "analysis/heap/contracted_graph.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <bit>
#include <deque>
#include <limits>
#include <unordered_map>

namespace jvmwatch::heap {
namespace {

// Memory use peaks in the dominator algorithm.
constexpr uint64_t kPeakBytesPerNode = 64;
constexpr uint64_t kPeakBytesPerLink = 20;

// Each search level starts the other workers only after this many objects.
constexpr uint64_t kMinParallelObjects = 20'000;

// A node is expanded only when no node with an edge of an earlier tier is left, so that its path is its owner's.
enum EdgeTier : uint64_t {
  kOwnerTier,
  kRegistryTier,   // See PathRoute
  kClassLinkTier,  // From an instance to its class, which is the least informative edge
  // Waits for the paths from threads: from a JDK registry to other code's objects, and from any collection to a
  // resource that one thread has open.
  kDeferredTier,
  kTierCount,
};

// A node's best incoming edge is packed into one word for compare-and-swap. It is closed once the node's level begins.
constexpr int kTierShift = 60;
constexpr uint64_t kDiscoveredFlag = uint64_t{1} << 62;
constexpr uint64_t kClosedFlag = uint64_t{1} << 63;

uint64_t pack_edge(IncomingEdge incoming, EdgeTier tier = kOwnerTier) {
  return kDiscoveredFlag | uint64_t{tier} << kTierShift | uint64_t{incoming.parent} << 32 | incoming.label;
}
IncomingEdge unpack_edge(uint64_t packed) {
  return {static_cast<PathId>(packed % (uint64_t{1} << kTierShift) >> 32), static_cast<LabelId>(packed)};
}
EdgeTier unpack_tier(uint64_t packed) { return EdgeTier{(packed >> kTierShift) % kTierCount}; }

// Returns the memory of a wide level, which the links of the later levels need.
void clear_nodes(Buffer<NodeId>& nodes) {
  constexpr size_t kMaxKeptNodes = 65536;
  if (nodes.size() > kMaxKeptNodes) nodes = {};
  nodes.resize(0);
}

}  // namespace

ScanUnits::ScanUnits(const MarkResult& marks) : words_(marks.join_node_words.begin()), bit_indexes_(1) {
  for (const ObjectId base : marks.join_node_words) {
    for (uint64_t bits = marks.join_nodes.get_word(base); bits != 0; bits &= bits - 1) {
      bit_indexes_.push(std::countr_zero(bits));
    }
  }
  Bitmap last_nodes(bit_indexes_.size());
  NodeId node = 0;
  for (const ObjectId base : marks.join_node_words) {
    last_nodes.set_exclusively(node += count_bits(marks.join_nodes.get_word(base)));
  }
  last_nodes_ = NodeSubset(std::move(last_nodes));
  for (const auto& array : marks.sliced_arrays) {
    for (uint32_t slice = 1; slice <= array.slice_count; ++slice) slices_.push({array.object, slice});
  }
}

void ContractedGraph::prefetch_ahead(const Graph& graph, std::span<const NodeId> nodes, size_t index,
                                     Buffer<Edge>& scratch) const {
  constexpr size_t kDistance = 4;
  if (index + 2 * kDistance < nodes.size()) graph.prefetch_object(units[nodes[index + 2 * kDistance]].object);
  if (index + kDistance >= nodes.size()) return;
  scratch.resize(0);
  graph.scan_object(units[nodes[index + kDistance]].object, scratch);
  for (const Edge& edge : scratch) {
    marks_.join_nodes.prefetch(edge.target);
    __builtin_prefetch(&first_node_in_word_[edge.target / 64]);
  }
}

// A breadth-first search over the join nodes, level-synchronous so that the result does not depend on timing.
class ContractedGraph::Builder {
 public:
  struct ExpandedNode {
    NodeId node;
    PathId path;
    uint32_t link_count;
  };

  Builder(const Graph& heap, ContractedGraph& output, PathTree& tree, uint64_t budget_bytes)
      : graph(heap), marks(output.marks_), result(output), paths(tree), budget_bytes_(budget_bytes) {}

  bool number_nodes() {
    uint64_t nodes = 1;
    for (const ObjectId base : marks.join_node_words) nodes += count_bits(marks.join_nodes.get_word(base));
    for (const auto& array : marks.sliced_arrays) nodes += array.slice_count;
    if (nodes * kPeakBytesPerNode > budget_bytes_ || nodes > std::numeric_limits<int32_t>::max()) return false;
    max_links_ = std::min<uint64_t>((budget_bytes_ - nodes * kPeakBytesPerNode) / kPeakBytesPerLink, UINT32_MAX);

    result.first_node_in_word_ = Buffer<NodeId>::create_sparse(graph.id_limit / 64 + 1);
    result.units = ScanUnits(marks);
    NodeId next_node = 1;
    for (const ObjectId base : marks.join_node_words) {
      result.first_node_in_word_[base / 64] = next_node;
      next_node += count_bits(marks.join_nodes.get_word(base));
    }
    for (const auto& array : marks.sliced_arrays)
      first_slices_.push(std::exchange(next_node, next_node + array.slice_count));
    result.root_paths = PackedArray(paths.capacity() - 1, nodes);
    result.links = Links(nodes);
    discovered_bits_.resize(nodes / 64 + 1);
    best_edges.resize(nodes);
    is_root = Bitmap(nodes);
    is_near_root = Bitmap(nodes / 64);
    is_cut = Bitmap(nodes);
    for (const ObjectId object : marks.cut_nodes) is_cut.set_exclusively(result.get_node(object));
    is_loader = Bitmap(nodes);
    is_open_resource = Bitmap(nodes);
    for (const Loader& loader : graph.loaders) {
      if (loader.object && marks.is_reachable(*loader.object)) is_loader.set(result.get_node(*loader.object));
    }
    Buffer<Link> root_links;
    for (const Root& root : graph.roots) {
      const NodeId node = result.get_node(root.object);
      if (is_root.set(node)) root_links.push({node, 0, 0});
      is_near_root.set(node / 64);
    }
    Links::Batch batch(nodes);
    batch.add_list(0, root_links);
    link_count_ = root_links.size();
    return result.links.splice(batch);
  }

  NodeId get_first_slice(ObjectId array) const {
    const auto* found = std::ranges::lower_bound(marks.sliced_arrays, array, {}, &MarkResult::SlicedArray::object);
    return first_slices_[found - marks.sliced_arrays.begin()];
  }

  void publish_nodes(std::span<const ExpandedNode> nodes, Links::Batch& batch, size_t link_count) {
    const std::lock_guard lock(lock_);
    for (const ExpandedNode& expanded : nodes) result.root_paths.set(expanded.node, expanded.path);
    link_count_ += link_count;
    if (!result.links.splice(batch) || link_count_ > max_links_) is_over_budget = true;
  }

  bool search_graph(const Workers& workers);

  const Graph& graph;
  const MarkResult& marks;
  ContractedGraph& result;
  PathTree& paths;
  Buffer<uint64_t> best_edges;
  Bitmap is_root;
  Bitmap is_near_root;  // One bit for 64 nodes, so that it stays in the cache
  Bitmap is_cut;
  Bitmap is_loader;
  Bitmap is_open_resource;
  bool is_deferring = true;  // See kDeferredTier
  std::atomic<bool> is_over_budget = false;

 private:
  using SearchWorkers = std::deque<CacheLinePadded<SearchWorker>>;

  void find_open_resources();
  void mark_global_nodes();
  void find_threads();
  void sort_nodes(Buffer<NodeId>& nodes);
  void begin_level(SearchWorkers& searchers, Buffer<NodeId>& level);
  void expand_level(SearchWorkers& searchers, const Buffer<NodeId>& level, const Workers& workers);
  void expand_in_parallel(SearchWorkers& searchers, const Buffer<NodeId>& nodes, const Workers& workers);

  uint64_t budget_bytes_;
  uint64_t max_links_ = 0;
  uint64_t link_count_ = 0;
  Buffer<uint64_t> discovered_bits_;  // Zero between calls of sort_nodes()
  Buffer<NodeId> first_slices_;
  Buffer<NodeId> cuts_;
  Bitmap is_global_;  // Threads, and what static fields and JNI global references retain
  SpinLock lock_;
};

// One worker's search state.
class ContractedGraph::SearchWorker {
 public:
  explicit SearchWorker(Builder& builder)
      : builder_(builder),
        result_(builder.result),
        paths_(builder.paths),
        batch_(builder.best_edges.size()),
        recent_(kCacheSize),
        pair_counters_(kCacheSize) {}

  // Returns true if it is the first edge to `node`.
  [[gnu::always_inline]] bool relax_edge(NodeId node, IncomingEdge incoming) {
    const uint64_t current = std::atomic_ref(builder_.best_edges[node]).load(std::memory_order_acquire);
    // An equal edge has the same tier, unless deferring has ended since.
    if (current != 0 && unpack_edge(current) == incoming && unpack_tier(current) != kDeferredTier) return false;
    return relax_distinct_edge(node, incoming, current);
  }

  // Traverses the exclusive subtree of `node`, and returns its object count.
  uint32_t expand_node(NodeId node) {
    const ScanUnit unit = result_.units[node];
    const auto [parent, label] =
        unpack_edge(std::atomic_ref(builder_.best_edges[node]).load(std::memory_order_relaxed));
    const Reachability reachability = builder_.marks.get_reachability(unit.object);
    node_ = node;
    const size_t first_link = links_.size();
    position_ = 0;

    PathId path = parent;
    if (unit.slice_number != 0) {
      builder_.graph.scan_slice(unit.object, unit.slice_number - 1, stack_);
    } else {
      const ObjectInfo info = builder_.graph.scan_object(unit.object, stack_);
      path = paths_.get_child(parent, label, info.type);
      const NodeId first_slice = info.slice_count == 0 ? 0 : builder_.get_first_slice(unit.object);
      for (NodeId slice = first_slice; slice < first_slice + info.slice_count; ++slice) {
        add_link(slice, {path, kElement});
      }
    }
    filter_edges(0, reachability, path);

    for (position_ = 1; !stack_.empty(); ++position_) {
      const Edge edge = stack_.pop();
      const size_t first = stack_.size();
      const TypeId type = builder_.graph.scan_object(edge.target, stack_).type;
      if (stack_.size() == first) continue;
      filter_edges(first, Reachability{edge.state >> MarkResult::kReachabilityShift},
                   paths_.get_child(edge.state & MarkResult::kStateMask, edge.label, type));
    }

    unpublished_.push({node, path, static_cast<uint32_t>(links_.size() - first_link)});
    if (links_.size() + unpublished_.size() >= kPublishBatchSize) publish_links();
    return position_;
  }

  // Expands consecutive nodes of a level, and prefetches the later ones.
  void expand_nodes(std::span<const NodeId> nodes) {
    constexpr size_t kDistance = 4;
    for (size_t i = 0; i < nodes.size() && !builder_.is_over_budget; ++i) {
      result_.prefetch_ahead(builder_.graph, nodes, i, scratch_);
      if (i + kDistance < nodes.size()) __builtin_prefetch(&builder_.best_edges[nodes[i + kDistance]]);
      expand_node(nodes[i]);
    }
  }

  void publish_links() {
    flush_pending_edges();
    const Link* first = links_.begin();
    for (const auto& [node, path, link_count] : unpublished_) {
      batch_.add_list(node, {first, link_count});
      first += link_count;
    }
    builder_.publish_nodes(unpublished_, batch_, links_.size());
    unpublished_.resize(0);
    links_.resize(0);
  }

  // Relaxes the edges that add_link() has queued.
  void flush_pending_edges() {
    for (size_t i = 0; i < std::min<size_t>(queued_edge_count_, pending_edges_.size()); ++i) {
      relax_pending_edge(pending_edges_[i]);
    }
    queued_edge_count_ = 0;
  }

  // Call once all nodes are published.
  void add_alternate_paths() {
    for (PairCounter& slot : pair_counters_) evict_pair(slot);
    for (const auto& [key, pair] : evicted_pairs_) {
      result_.alternate_paths.push_back(
          {static_cast<PathId>(result_.root_paths[pair.example_node]), pair.other, pair.count});
    }
  }

  std::array<Buffer<NodeId>, kTierCount> discovered;
  Buffer<NodeId> discovered_cuts;

 private:
  static constexpr size_t kCacheSize = 4096;
  static constexpr size_t kPublishBatchSize = 8192;

  struct PairCounter {
    IncomingEdge best;
    IncomingEdge other;
    NodeId example_node;
    uint32_t count;
  };

  struct RecentLink {
    NodeId source;
    NodeId target;
    uint32_t second;  // Index of the second link plus 1, or 0 if there is none
  };

  static constexpr uint32_t kNoLink = UINT32_MAX;

  struct PendingEdge {
    NodeId target;
    IncomingEdge incoming;
    uint32_t link_index;  // Or kNoLink
  };

  [[gnu::always_inline]] void relax_pending_edge(const PendingEdge& edge) {
    if (relax_edge(edge.target, edge.incoming) && edge.link_index != kNoLink) links_[edge.link_index].is_tree_edge = 1;
  }

  bool relax_distinct_edge(NodeId node, IncomingEdge incoming, uint64_t current) {
    const std::atomic_ref slot(builder_.best_edges[node]);
    if (current == 0 && builder_.is_cut.test(node)) {
      slot.store(pack_edge(incoming) | kClosedFlag, std::memory_order_relaxed);  // It has no other incoming edge
      discovered_cuts.push(node);
      return true;
    }
    const EdgeTier tier = (current & kClosedFlag) == 0 ? get_tier(node, incoming) : kOwnerTier;
    while (current == 0 || ((current & kClosedFlag) == 0 && is_better(incoming, tier, current))) {
      if (!slot.compare_exchange_weak(current, pack_edge(incoming, tier))) continue;
      if (current == 0 || tier < unpack_tier(current)) discovered[tier].push(node);
      if (current != 0) count_alternate_edge(node, incoming, unpack_edge(current));
      return current == 0;
    }
    count_alternate_edge(node, unpack_edge(current), incoming);
    return false;
  }

  EdgeTier get_tier(NodeId node, IncomingEdge incoming) {
    if (incoming.label == kClassLink) return kClassLinkTier;
    const PathNode& parent = builder_.paths[incoming.parent];
    const Label& label = builder_.graph.names.get_label(incoming.label);
    const PathRoute route = parent.route.append(builder_.graph.names.get_traits(parent.type), label);
    // Class loaders lead to static fields, which are better roots than threads.
    if (builder_.is_deferring && !builder_.is_loader.test(node)) {
      if (label.is_in_collection && builder_.is_open_resource.test(node)) return kDeferredTier;
      if (route.is_in_registered_object || (route.is_in_jdk_registry && !is_jdk_object(node))) {
        return kDeferredTier;
      }
    }
    return route.is_in_registry ? kRegistryTier : kOwnerTier;
  }

  bool is_jdk_object(NodeId node) {
    scratch_.resize(0);
    const TypeTraits& traits =
        builder_.graph.names.get_traits(builder_.graph.scan_object(result_.units[node].object, scratch_).type);
    return traits.is_jdk || traits.is_array;
  }

  bool is_better(IncomingEdge candidate, EdgeTier tier, uint64_t current) const {
    if (tier != unpack_tier(current)) return tier < unpack_tier(current);
    const auto rank = [&](IncomingEdge incoming) {
      const PathNode& parent = builder_.paths[incoming.parent];
      const Label& label = builder_.graph.names.get_label(incoming.label);
      return std::tuple(!parent.route.has_application_field && !label.is_application(),
                        !parent.route.has_custom_field && !label.is_outside_jdk(), parent.depth,
                        label.kind == v1::PathStep::JVM_LINK, parent.fingerprint, label.fingerprint);
    };
    return candidate != unpack_edge(current) && rank(candidate) < rank(unpack_edge(current));
  }

  // Counts are exact for kMaxPairs pairs, so they do not depend on hash collisions, and thus on ids. After that, a
  // majority vote in each slot lets frequent pairs displace rare ones.
  void count_alternate_edge(NodeId node, IncomingEdge best, IncomingEdge other) {
    constexpr size_t kMaxPairs = 20'000;
    if (best == other || other.label == kClassLink) return;
    PairCounter& slot =
        pair_counters_[(pack_edge(best) * 0x9E3779B97F4A7C15 + pack_edge(other)) * 0xC2B2AE3D27D4EB4F >> 52];
    if ((slot.best != best || slot.other != other) && evicted_pairs_.size() < kMaxPairs) evict_pair(slot);
    if (slot.count == 0) slot = {best, other, node, 0};
    slot.count += slot.best == best && slot.other == other ? 1 : -1;
  }

  [[gnu::noinline]] void evict_pair(PairCounter& slot) {
    if (slot.count == 0) return;
    const auto [entry, is_new] = evicted_pairs_.try_emplace({pack_edge(slot.best), pack_edge(slot.other)}, slot);
    if (!is_new) entry->second.count += slot.count;
    slot.count = 0;
  }

  [[gnu::always_inline]] void filter_edges(size_t first, Reachability reachability, PathId path) {
    builder_.marks.keep_exclusive_edges(stack_, first, reachability, path, [&](const Edge& edge) {
      add_link(result_.get_node(edge.target), {path, edge.label});
    });
  }

  void add_link(NodeId target, IncomingEdge incoming) {
    if (target == node_) return;
    // Relaxation is delayed to give the prefetch time to complete.
    __builtin_prefetch(&builder_.best_edges[target], 1);
    PendingEdge& slot = pending_edges_[queued_edge_count_ % pending_edges_.size()];
    if (queued_edge_count_++ >= pending_edges_.size()) relax_pending_edge(slot);
    slot = {target, incoming, is_root(target) ? kNoLink : store_link(target)};  // Nothing dominates a root
  }

  bool is_root(NodeId node) const { return builder_.is_near_root.test(node / 64) && builder_.is_root.test(node); }

  // Returns its index in `links_`. A third link to one target replaces the second.
  uint32_t store_link(NodeId target) {
    RecentLink& recent = recent_[target % kCacheSize];
    if (recent.source != node_ || recent.target != target) {
      recent = {node_, target, 0};
    } else if (recent.second != 0) {
      links_[recent.second - 1].position = position_;
      return recent.second - 1;
    } else {
      recent.second = links_.size() + 1;
    }
    links_.push({target, 0, position_});
    return links_.size() - 1;
  }

  Builder& builder_;
  ContractedGraph& result_;
  PathTree::Cursor paths_;
  Buffer<Edge> stack_;
  Buffer<Edge> scratch_;
  Buffer<Link> links_;
  Buffer<Builder::ExpandedNode> unpublished_;
  Links::Batch batch_;
  Buffer<RecentLink> recent_;
  Buffer<PairCounter> pair_counters_;
  boost::unordered_flat_map<std::pair<uint64_t, uint64_t>, PairCounter> evicted_pairs_;
  std::array<PendingEdge, 32> pending_edges_{};
  uint64_t queued_edge_count_ = 0;
  NodeId node_ = 0;
  uint32_t position_ = 0;
};

// Into address order.
void ContractedGraph::Builder::sort_nodes(Buffer<NodeId>& nodes) {
  if (nodes.size() <= discovered_bits_.size() / 16) {
    std::ranges::sort(nodes);
    return;
  }
  for (const NodeId node : nodes) discovered_bits_[node / 64] |= get_bit_mask(node);
  nodes.resize(0);
  for (size_t word = 0; word < discovered_bits_.size(); ++word) {
    for (uint64_t bits = std::exchange(discovered_bits_[word], 0); bits != 0; bits &= bits - 1) {
      nodes.push(word * 64 + std::countr_zero(bits));
    }
  }
}

// Fills `level` with the discovered nodes of the first tier that has any, and closes them.
void ContractedGraph::Builder::begin_level(SearchWorkers& searchers, Buffer<NodeId>& level) {
  clear_nodes(level);
  for (SearchWorker& searcher : searchers) searcher.flush_pending_edges();
  for (size_t tier = 0; level.empty() && tier < (is_deferring ? kDeferredTier : kTierCount); ++tier) {
    for (SearchWorker& searcher : searchers) {
      level.append(searcher.discovered[tier]);
      clear_nodes(searcher.discovered[tier]);
    }
    sort_nodes(level);
    NodeId* kept = level.begin();
    for (const NodeId node : level) {
      if ((best_edges[node] & kClosedFlag) != 0) continue;
      best_edges[node] |= kClosedFlag;
      *kept++ = node;
    }
    level.set_end(kept);
  }
}

// Closeable objects that the frames of exactly one thread hold, outside the JDK.
void ContractedGraph::Builder::find_open_resources() {
  std::unordered_map<ObjectId, uint32_t> thread_counts;
  Buffer<Edge> scratch;
  for (const Root& root : graph.roots) {
    const Label& label = graph.names.get_label(root.label);
    if (label.kind != v1::PathStep::STACK_LOCAL || !label.is_outside_jdk()) continue;
    scratch.resize(0);
    if (graph.names.get_traits(graph.scan_object(root.object, scratch).type).is_closeable) ++thread_counts[root.object];
  }
  for (const auto& [object, count] : thread_counts) {
    if (count == 1) is_open_resource.set(result.get_node(object));
  }
}

// Call once the static fields and JNI global references have been searched. From then on the links to local variables
// are recorded too, because find_threads() must see them.
void ContractedGraph::Builder::mark_global_nodes() {
  is_global_ = Bitmap(best_edges.size());
  for (NodeId node = 1; node < best_edges.size(); ++node) {
    if ((best_edges[node] & kClosedFlag) != 0) is_global_.set_exclusively(node);
  }
  is_root = Bitmap(best_edges.size());
  for (const Root& root : graph.roots) {
    if (const NodeId node = result.get_node(root.object); is_global_.test(node)) is_root.set(node);
  }
}

// Propagates each thread along the links. A node changes at most twice: to one thread, and then to several.
void ContractedGraph::Builder::find_threads() {
  Buffer<uint32_t>& threads = result.threads_ = Buffer<uint32_t>::create_sparse(best_edges.size());
  Buffer<NodeId> pending;
  const auto add_thread = [&](NodeId node, uint32_t thread) {
    if (threads[node] == thread || threads[node] == kSeveralThreads) return;
    threads[node] = threads[node] == 0 ? thread : kSeveralThreads;
    pending.push(node);
  };
  for (const Root& root : graph.roots) {
    const NodeId node = result.get_node(root.object);
    const bool is_thread = graph.names.get_label(root.label).kind == v1::PathStep::THREAD;
    if (root.thread != kNoThread && (is_thread || !is_global_.test(node))) add_thread(node, root.thread + 1);
  }
  while (!pending.empty()) {
    const NodeId node = pending.pop();
    result.links.for_each_outgoing(node, [&](const Link& link) {
      if (!is_global_.test(link.target)) add_thread(link.target, threads[node]);
    });
  }
}

void ContractedGraph::Builder::expand_in_parallel(SearchWorkers& searchers, const Buffer<NodeId>& nodes,
                                                  const Workers& workers) {
  size_t expanded_count = 0;
  for (uint64_t objects = 0; expanded_count < nodes.size() && objects < kMinParallelObjects; ++expanded_count) {
    objects += searchers.front().expand_node(nodes[expanded_count]);
  }
  const auto rest = std::span(nodes).subspan(expanded_count);
  workers.for_each_batch(rest.size(), std::clamp<size_t>(nodes.size() / 256, 1, 1024),
                         [&](unsigned worker, size_t first, size_t end) {
                           searchers[worker].expand_nodes(rest.subspan(first, end - first));
                         });
}

// A cut node continues the exclusive subtree of its referrer, so it belongs to the same level.
void ContractedGraph::Builder::expand_level(SearchWorkers& searchers, const Buffer<NodeId>& level,
                                            const Workers& workers) {
  expand_in_parallel(searchers, level, workers);
  while (!is_over_budget) {
    cuts_.resize(0);
    for (SearchWorker& searcher : searchers) {
      searcher.flush_pending_edges();
      cuts_.append(searcher.discovered_cuts);
      searcher.discovered_cuts.resize(0);
    }
    if (cuts_.empty()) return;
    sort_nodes(cuts_);
    expand_in_parallel(searchers, cuts_, workers);
  }
}

bool ContractedGraph::Builder::search_graph(const Workers& workers) {
  SearchWorkers searchers;
  for (unsigned worker = 0; worker < workers.count; ++worker) searchers.emplace_back(*this);
  SearchWorker& first = searchers.front();
  const auto relax_roots = [&](int rank) {
    for (const Root& root : graph.roots) {
      if (get_root_rank(graph.names.get_label(root.label)) == rank) {
        first.relax_edge(result.get_node(root.object), {0, root.label});
      }
    }
  };
  Buffer<NodeId> threads;
  relax_roots(kThreadRoot);
  begin_level(searchers, threads);
  find_open_resources();

  Buffer<NodeId> level;
  const auto search_levels = [&] {
    do {
      begin_level(searchers, level);
      expand_level(searchers, level, workers);
    } while (!level.empty() && !is_over_budget);
  };
  for (int rank = 0; rank < kRootRankCount; ++rank) {
    if (rank == kApplicationFrameRoot) mark_global_nodes();
    rank == kThreadRoot ? expand_level(searchers, threads, workers) : relax_roots(rank);
    search_levels();
    if (rank == kThreadRoot) {
      is_deferring = false;
      search_levels();
    }
  }
  for (SearchWorker& searcher : searchers) searcher.publish_links();
  for (SearchWorker& searcher : searchers) searcher.add_alternate_paths();
  if (!is_over_budget) find_threads();
  return !is_over_budget;
}

std::optional<ContractedGraph> ContractedGraph::build(const Graph& graph, const MarkResult& marks, PathTree& paths,
                                                      const Workers& workers, uint64_t budget_bytes) {
  ContractedGraph result(marks);
  Builder builder(graph, result, paths, budget_bytes);
  if (!builder.number_nodes() || !builder.search_graph(workers)) return std::nullopt;
  return result;
}

}  // namespace jvmwatch::heap
