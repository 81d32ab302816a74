#include "analysis/heap/analysis.h"

#include <algorithm>
#include <map>
#include <queue>
#include <ranges>

#include "analysis/heap/holder_path.h"
#include "analysis/heap/holders.h"
#include "analysis/heap/root_refinement.h"
#include "analysis/jvm/java_names.h"

namespace jvmwatch::heap {
namespace {

constexpr int kMaxSuspects = 10;
constexpr uint64_t kSuspectPercent = 5;
constexpr size_t kMaxHolders = 100;
constexpr size_t kMaxRows = 50;
constexpr size_t kMaxUnmergedRows = 1000;
constexpr int kMaxExamples = 5;
constexpr int kMaxTreeNodes = 600;
constexpr int kMaxTreeDepth = 24;  // Protobuf's parsers limit nesting

// Keeps the `max_count` rows of highest `rank`, in descending order. `rank` breaks ties, so the order is deterministic.
template <typename Row, typename Rank>
void keep_top_rows(std::vector<Row>& rows, size_t max_count, const Rank& rank) {
  std::ranges::sort(rows, std::greater(), rank);
  rows.resize(std::min(rows.size(), max_count));
}

// Several caches often pin the loaders of one leak, and each loader has only one path. `rows` is sorted by size, and
// the largest group keeps its path. A small group stays separate, because it may be the only one that is still in use.
void merge_equivalent_loaders(std::vector<v1::LoaderGroup>& rows) {
  constexpr int64_t kMinMergedLoaders = 3;
  std::map<std::tuple<std::string, std::string, bool>, v1::LoaderGroup*> by_kind;
  for (v1::LoaderGroup& row : rows) {
    if (row.loaders() < kMinMergedLoaders || row.example_classes().empty()) continue;
    const auto [entry, is_new] =
        by_kind.try_emplace({row.class_name(), normalize_name(row.example_classes(0)), row.softly_reachable()}, &row);
    if (is_new) continue;
    v1::LoaderGroup& largest = *entry->second;
    largest.set_loaders(largest.loaders() + row.loaders());
    largest.set_classes(largest.classes() + row.classes());
    largest.set_duplicate_classes(largest.duplicate_classes() + row.duplicate_classes());
    largest.set_retained_bytes(largest.retained_bytes() + row.retained_bytes());
    row.Clear();
  }
  std::erase_if(rows, [](const v1::LoaderGroup& row) { return row.loaders() == 0; });
}

class ResultBuilder {
 public:
  ResultBuilder(const Graph& graph, const MarkResult& marks, const FoldedHeap& heap, v1::HeapAnalysis& result)
      : graph_(graph),
        names_(graph.names),
        marks_(marks),
        heap_(heap),
        dominated_(heap.tree, heap.shallow),
        holders_(graph, heap),
        result_(result) {}

  void add_totals() {
    const auto set_totals = [&](Reachability reachability, v1::HeapAmount* totals) {
      totals->set_objects(marks_.by_reachability[reachability].objects);
      totals->set_bytes(marks_.by_reachability[reachability].bytes);
    };
    ObjectTotals total;
    for (const Reachability reachability : {kStrong, kSoft, kFinalizable}) {
      total += marks_.by_reachability[reachability];
    }
    result_.set_objects(total.objects);
    result_.set_bytes(total.bytes);
    set_totals(kSoft, result_.mutable_softly_reachable());
    set_totals(kFinalizable, result_.mutable_awaiting_finalization());
    set_totals(kWeak, result_.mutable_weakly_reachable());
    if (graph_.object_count) {
      result_.set_unreachable_objects(*graph_.object_count - total.objects - marks_.by_reachability[kWeak].objects);
    }
    if (heap_.is_exact) return;
    result_.set_approximate(true);
    result_.add_notes(
        "Retained sizes are approximate for lack of memory: an object with several holders counts for the first.");
  }

  void add_region_padding(uint64_t region_bytes) {
    v1::RegionPadding& padding = *result_.mutable_region_padding();
    padding.set_region_bytes(region_bytes);
    padding.set_objects(dominated_.retained[0].humongous_objects);
    padding.set_object_bytes(dominated_.retained[0].humongous_bytes);
    padding.set_padding_bytes(dominated_.retained[0].padding_bytes);
  }

  void add_classes() {
    std::vector<std::tuple<uint64_t, std::string_view, TypeId>> ranked;
    for (TypeId type = 0; type < names_.get_type_count(); ++type) {
      const ObjectTotals& totals = marks_.by_type[type];
      if (totals.objects != 0) ranked.emplace_back(totals.bytes, names_.get_type_name(type), type);
    }
    std::ranges::stable_sort(ranked, std::greater());  // Faster than sort() for numbered names
    for (const TypeId type : ranked | std::views::elements<2>) {
      v1::HeapClass& row = *result_.add_classes();
      row.set_name(names_.get_type_name(type));
      row.set_instances(marks_.by_type[type].objects);
      row.set_shallow_bytes(marks_.by_type[type].bytes);
      if (heap_.is_exact) row.set_retained_bytes(heap_.retained_by_type[type]);
    }
  }

  void add_holders() {
    const std::vector<PathId>& holders = holders_.get_largest_first();
    for (size_t i = 0; i < std::min(holders.size(), kMaxHolders); ++i) {
      v1::HeapHolder holder = holders_.describe_holder(holders[i]);
      const bool is_large = holder.retained_bytes() * uint64_t{100} >= kSuspectPercent * result_.bytes();
      *(i == 0 || (is_large && i < kMaxSuspects) ? result_.add_suspects() : result_.add_other_holders()) =
          std::move(holder);
    }
  }

  void add_dominator_tree() {
    struct Candidate {
      uint64_t bytes;
      PathId node;
      v1::DominatorNode* parent;
      bool operator<(const Candidate& other) const { return bytes < other.bytes; }
    };
    std::priority_queue<Candidate> candidates;
    const auto expand_node = [&](PathId node, v1::DominatorNode* row) {
      row->set_retained_bytes(dominated_.retained[node].bytes);
      if (heap_.tree[node].depth >= kMaxTreeDepth) return;
      for (const PathId child : dominated_.children[node]) {
        candidates.push({dominated_.retained[child].bytes, child, row});
      }
    };
    expand_node(0, result_.mutable_dominators());
    for (int node_count = 0; node_count < kMaxTreeNodes && !candidates.empty(); ++node_count) {
      const auto [bytes, node, parent] = candidates.top();
      candidates.pop();
      v1::DominatorNode& row = *parent->add_children();
      row.set_class_name(names_.get_type_name(heap_.tree[node].type));
      row.set_via(format_label(names_.get_label(heap_.tree[node].label)));
      row.set_shared(heap_.tree[node].root_path != 0);
      row.set_instances(heap_.shallow[node].objects);
      row.set_shallow_bytes(heap_.shallow[node].bytes);
      expand_node(node, &row);
    }
  }

  void add_loaders() {
    std::map<PathId, std::vector<const Loader*>> by_path;
    std::vector<uint64_t> copy_counts(names_.get_type_count());
    std::vector<const Loader*> last_loader(names_.get_type_count());
    for (const Loader& loader : graph_.loaders) {
      if (loader.object && !heap_.tracked_paths.contains(*loader.object)) continue;
      by_path[loader.object ? heap_.tracked_paths.at(*loader.object) : 0].push_back(&loader);
      // On JDK 8 one loader has many anonymous classes of the same name.
      for (const TypeId type : loader.classes) {
        copy_counts[type] += std::exchange(last_loader[type], &loader) != &loader ? 1 : 0;
      }
    }
    auto nodes = by_path | std::views::keys | std::ranges::to<std::vector>();
    std::ranges::sort(nodes, std::greater(),
                      [&](PathId node) { return std::pair(by_path[node].size(), heap_.tree[node].fingerprint); });

    std::map<std::pair<std::string, bool>, size_t> by_holder;
    std::vector<v1::LoaderGroup> rows;
    for (const PathId node : nodes) {
      const std::string type = node == 0 ? "bootstrap" : names_.get_type_name(heap_.tree[node].type);
      const HolderPath path(heap_, names_, heap_.root_path_by_node[node]);
      const bool is_soft = std::ranges::all_of(by_path[node], [&](const Loader* loader) {
        return loader->object && marks_.get_reachability(*loader->object) == kSoft;
      });
      const auto [entry, is_new] = by_holder.try_emplace({path.compute_key() + type, is_soft}, rows.size());
      if (is_new) {
        rows.emplace_back().set_class_name(type);
        rows.back().set_holder(path.format_name());
        rows.back().set_softly_reachable(is_soft);
        *rows.back().mutable_path() = path.get_steps();
      }
      v1::LoaderGroup& row = rows[entry->second];
      if (node != 0) row.set_retained_bytes(row.retained_bytes() + dominated_.retained[node].bytes);
      for (const Loader* loader : by_path[node]) add_to_group(*loader, copy_counts, row);
    }
    keep_top_rows(rows, kMaxUnmergedRows, [](const auto& row) { return std::pair(row.classes(), row.holder()); });
    merge_equivalent_loaders(rows);
    keep_top_rows(rows, kMaxRows, [](const auto& row) { return std::pair(row.classes(), row.holder()); });
    for (v1::LoaderGroup& row : rows) *result_.add_loaders() = std::move(row);
    add_duplicates(copy_counts);
  }

  void add_direct_buffers() {
    std::vector<PathId> nodes;
    for (PathId node = 1; node < heap_.tree.size(); ++node) {
      if (heap_.shallow[node].buffer_count != 0) nodes.push_back(node);
    }
    keep_top_rows(nodes, kMaxUnmergedRows, [&](PathId node) {
      return std::pair(heap_.shallow[node].off_heap_bytes, heap_.tree[node].fingerprint);
    });
    std::map<std::string, size_t> by_holder;
    std::vector<v1::DirectBufferGroup> rows;
    for (const PathId node : nodes) {
      const HolderPath path(heap_, names_, heap_.root_path_by_node[node]);
      const auto [entry, is_new] = by_holder.try_emplace(path.compute_key(), rows.size());
      if (is_new) {
        rows.emplace_back().set_holder(path.format_name());
        *rows.back().mutable_path() = path.get_steps();
      }
      v1::DirectBufferGroup& row = rows[entry->second];
      row.set_buffers(row.buffers() + heap_.shallow[node].buffer_count);
      row.set_off_heap_bytes(row.off_heap_bytes() + heap_.shallow[node].off_heap_bytes);
    }
    keep_top_rows(rows, kMaxRows, [](const auto& row) { return std::pair(row.off_heap_bytes(), row.holder()); });
    for (v1::DirectBufferGroup& row : rows) *result_.add_direct_buffers() = std::move(row);
  }

  void add_sample_groups() {
    std::map<PathId, std::vector<uint32_t>> by_holder;
    for (uint32_t index = 0; index < graph_.samples.size(); ++index) {
      const auto& sample = graph_.samples[index];
      if (!sample || !heap_.tracked_paths.contains(*sample)) continue;
      const PathId node = heap_.root_path_by_node[heap_.tracked_paths.at(*sample)];
      by_holder[holders_.find_holder(node) != 0 ? holders_.find_holder(node) : node].push_back(index);
    }
    std::vector<std::pair<size_t, PathId>> groups;
    groups.reserve(by_holder.size());
    for (const auto& [node, samples] : by_holder) groups.emplace_back(samples.size(), node);
    keep_top_rows(groups, kMaxHolders, std::identity());
    for (const auto& [size, node] : groups) {
      v1::SampleGroup& row = *result_.add_sample_groups();
      *row.mutable_holder() = holders_.describe_holder(node);
      row.mutable_samples()->Add(by_holder[node].begin(), by_holder[node].end());
      by_holder.erase(node);
    }
    for (const auto& [node, samples] : by_holder)
      result_.mutable_ungrouped_samples()->Add(samples.begin(), samples.end());
  }

 private:
  void add_to_group(const Loader& loader, const std::vector<uint64_t>& copy_counts, v1::LoaderGroup& group) const {
    group.set_loaders(group.loaders() + 1);
    group.set_classes(group.classes() + loader.classes.size());
    group.set_permanent(loader.is_permanent);
    for (const TypeId type : loader.classes) {
      if (copy_counts[type] > 1) group.set_duplicate_classes(group.duplicate_classes() + 1);
      const auto& examples = group.example_classes();
      if (examples.size() < kMaxExamples && !std::ranges::contains(examples, names_.get_type_name(type))) {
        group.add_example_classes(names_.get_type_name(type));
      }
    }
  }

  void add_duplicates(const std::vector<uint64_t>& copy_counts) {
    std::vector<TypeId> types;
    for (TypeId type = 0; type < copy_counts.size(); ++type) {
      if (copy_counts[type] > 1) types.push_back(type);
    }
    keep_top_rows(types, kMaxRows,
                  [&](TypeId type) { return std::tie(copy_counts[type], names_.get_type_name(type)); });
    for (const TypeId type : types) {
      v1::DuplicateClass& row = *result_.add_duplicate_classes();
      row.set_name(names_.get_type_name(type));
      row.set_copies(copy_counts[type]);
    }
  }

  const Graph& graph_;
  const NameTable& names_;
  const MarkResult& marks_;
  const FoldedHeap& heap_;
  const TreeSizes dominated_;
  const Holders holders_;
  v1::HeapAnalysis& result_;
};

}  // namespace

v1::HeapAnalysis analyze_heap(Graph& graph, const AnalysisOptions& options, const AnalysisExtension& extend) {
  graph.names.classify_names();
  remove_borrowed_thread_locals(graph);
  const MarkResult marks(graph, options.workers);
  merge_frame_roots(graph);
  FoldedHeap heap = fold_heap(graph, marks, options);
  v1::HeapAnalysis result;
  ResultBuilder builder(graph, marks, heap, result);
  builder.add_totals();
  if (options.region_bytes) builder.add_region_padding(*options.region_bytes);
  builder.add_classes();
  builder.add_holders();
  builder.add_dominator_tree();
  builder.add_loaders();
  builder.add_direct_buffers();
  builder.add_sample_groups();
  if (extend) extend(marks, heap, result);
  return result;
}

}  // namespace jvmwatch::heap
