#include <boost/unordered/unordered_flat_set.hpp>

#include <format>
#include <map>
#include <ranges>

#include "analysis/heap/holder_path.h"
#include "analysis/heap/queries/collection_usage.h"
#include "analysis/heap/queries/duplicate_finder.h"
#include "analysis/heap/queries/holder_fields.h"
#include "analysis/heap/queries/queries.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kMaxWasteRowsPerKind = 50;

// The classes that box a number or a character, and the instances that the JDK caches, which no fix would free.
class BoxClasses {
 public:
  explicit BoxClasses(const Graph& graph) : primitive_bytes_(graph.names.get_type_count()) {
    constexpr std::pair<const char*, uint8_t> kBoxes[] = {{"Byte", 1},  {"Short", 2}, {"Character", 2}, {"Integer", 4},
                                                          {"Float", 4}, {"Long", 8},  {"Double", 8}};
    std::vector<LabelId> cache_fields;
    for (const auto& [name, bytes] : kBoxes) {
      if (const auto type = graph.names.find_type(std::format("java.lang.{}", name))) primitive_bytes_[*type] = bytes;
      const auto field = graph.names.find_field(std::format("java.lang.{0}${0}Cache.cache", name), true);
      if (field) cache_fields.push_back(*field);
    }
    Buffer<Edge> edges;
    for (const Root& root : graph.roots) {
      if (root.label != kLoadedClass) continue;
      for (graph.scan_object(root.object, edges); !edges.empty();) {
        if (const Edge edge = edges.pop(); std::ranges::contains(cache_fields, edge.label))
          add_cache(graph, edge.target);
      }
    }
  }

  uint32_t get_primitive_bytes(TypeId type) const { return primitive_bytes_[type]; }  // 0 for other classes
  bool is_cached(ObjectId box) const { return cached_.contains(box); }

 private:
  void add_cache(const Graph& graph, ObjectId array) {
    Buffer<Edge> elements;
    for (uint32_t slice = graph.scan_object(array, elements).slice_count; slice > 0; --slice) {
      graph.scan_slice(array, slice - 1, elements);
    }
    for (const Edge& element : elements) cached_.insert(element.target);
  }

  std::vector<uint8_t> primitive_bytes_;
  boost::unordered_flat_set<ObjectId> cached_;
};

// The state of an object is the label of its holder.
class WasteWalker {
 public:
  explicit WasteWalker(const QueryContext& context)
      : totals(context.workers.count),
        duplicates(context),
        context_(context),
        holders_(context.names, context.heap.root_paths),
        collections_(context.graph),
        boxes_(context.graph),
        string_type_(context.names.find_type("java.lang.String")),
        string_value_field_(context.names.find_field("java.lang.String.value", false)),
        workers_(context.workers.count) {
    ObjectWalker<LabelId>(context).walk_all(*this, [](NodeId) { return true; });
  }

  LabelId get_state(ObjectId join_node) const { return holders_.get_holder(context_.get_path(join_node)); }
  void visit_link(unsigned /*worker*/, const Edge& /*edge*/, LabelId /*holder*/) const {}

  void visit_object(unsigned worker, const VisitedObject& object, LabelId& holder) {
    if (object.label) holder = holders_.follow_edge(holder, *object.label);
    const TypeId type = object.info.type;
    if (type == string_type_) {
      for (const Edge& edge : object.edges) {
        if (edge.label == string_value_field_)
          duplicates.add_string(worker, object.id, object.info, edge.target, holder);
      }
    } else if (duplicates.is_primitive_array(type)) {
      if (!object.label || object.label != string_value_field_) duplicates.add_array(worker, object.id, type, holder);
    } else if (const uint32_t primitive_bytes = boxes_.get_primitive_bytes(type); primitive_bytes != 0) {
      if (boxes_.is_cached(object.id) || object.info.bytes < primitive_bytes) return;
      totals[worker].add_object(v1::Waste::WASTE_BOXED_NUMBERS, holder, type,
                                object.info.bytes + context_.graph.reference_bytes - primitive_bytes);
    } else if (collections_.is_collection(type)) {
      visit_collection(worker, object, holder);
    }
  }

  std::vector<CacheLinePadded<WasteTotals>> totals;
  DuplicateFinder duplicates;

 private:
  struct Worker {
    Buffer<Edge> scratch;
  };

  void visit_collection(unsigned worker, const VisitedObject& object, LabelId holder) {
    const LabelId label = object.label ? *object.label : context_.heap.root_paths[context_.get_path(object.id)].label;
    if (collections_.is_backing_map_field(label)) return;
    const auto [is_empty, wasted_bytes] = collections_.measure_usage(object, workers_[worker].scratch);
    if (wasted_bytes == 0) return;
    totals[worker].add_object(is_empty ? v1::Waste::WASTE_EMPTY_COLLECTIONS : v1::Waste::WASTE_SPARSE_COLLECTIONS,
                              holder, object.info.type, wasted_bytes);
  }

  const QueryContext& context_;
  const HolderFields holders_;
  const CollectionLayouts collections_;
  const BoxClasses boxes_;
  const std::optional<TypeId> string_type_;
  const std::optional<LabelId> string_value_field_;
  std::vector<CacheLinePadded<Worker>> workers_;
};

struct WasteRow {
  v1::Waste::Kind kind{};
  LabelId holder = 0;
  ObjectTotals totals;
  TypeId largest_type = kUnknownType;
  uint64_t largest_type_bytes = 0;
};

// One row for each kind and holder, largest first.
std::vector<WasteRow> merge_waste(const NameTable& names, std::span<const CacheLinePadded<WasteTotals>> totals) {
  std::map<WasteTotals::Key, ObjectTotals> by_key;
  for (const WasteTotals& worker : totals) {
    for (const auto& [key, amount] : worker.by_key) by_key[key] += amount;
  }
  std::vector<WasteRow> rows;
  for (const auto& [key, amount] : by_key) {
    const auto kind = static_cast<v1::Waste::Kind>(key[0]);
    if (rows.empty() || rows.back().kind != kind || rows.back().holder != key[1]) rows.push_back({kind, key[1]});
    WasteRow& row = rows.back();
    row.totals += amount;
    if (amount.bytes <= row.largest_type_bytes) continue;
    row.largest_type = key[2];
    row.largest_type_bytes = amount.bytes;
  }
  std::ranges::sort(rows, {}, [&](const WasteRow& row) {
    return std::tuple(~row.totals.bytes, row.kind, names.get_label(row.holder).fingerprint);
  });
  return rows;
}

// For each label, the path with the most bytes of those that end with it, or 0.
std::vector<PathId> find_largest_paths(const QueryContext& context) {
  const PathTree& paths = context.heap.root_paths;
  const std::vector<uint64_t> bytes = sum_subtree_bytes(paths, context.heap.path_totals);
  std::vector<PathId> largest(context.names.get_label_count());
  for (PathId path = 1; path < paths.size(); ++path) {
    PathId& best = largest[paths[path].label];
    if (best == 0 ||
        std::pair(bytes[path], paths[path].fingerprint) > std::pair(bytes[best], paths[best].fingerprint)) {
      best = path;
    }
  }
  return largest;
}

}  // namespace

void add_waste(const QueryContext& context, v1::HeapAnalysis& result) {
  WasteWalker walker(context);
  if (walker.duplicates.is_redacted()) {
    result.add_notes("The dump's contents are redacted, so duplicate strings and arrays cannot be found.");
  } else {
    walker.duplicates.count_duplicates(walker.totals);
  }
  const std::vector<PathId> largest_paths = find_largest_paths(context);
  std::map<v1::Waste::Kind, size_t> row_counts;
  std::map<v1::Waste::Kind, ObjectTotals> by_kind;
  for (const WasteRow& row : merge_waste(context.names, walker.totals)) {
    by_kind[row.kind] += row.totals;
    if (++row_counts[row.kind] > kMaxWasteRowsPerKind) continue;
    v1::Waste& waste = *result.add_waste();
    waste.set_kind(row.kind);
    waste.set_holder(row.holder == kConstantPool ? "constants of loaded classes"
                                                 : format_label(context.names.get_label(row.holder)));
    waste.set_wasted_bytes(row.totals.bytes);
    waste.set_instances(row.totals.objects);
    waste.set_class_name(context.names.get_type_name(row.largest_type));
    if (const PathId path = largest_paths[row.holder]; path != 0) {
      *waste.mutable_path() = HolderPath(context.heap, context.names, path).get_steps();
    }
  }
  for (const auto& [kind, totals] : by_kind) {
    v1::Waste& total = *result.add_waste_totals();
    total.set_kind(kind);
    total.set_wasted_bytes(totals.bytes);
    total.set_instances(totals.objects);
  }
}

}  // namespace jvmwatch::heap
