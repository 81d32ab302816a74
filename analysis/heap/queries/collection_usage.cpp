#include "analysis/heap/queries/collection_usage.h"

#include <bit>

namespace jvmwatch::heap {
namespace {

// A collection that has only grown uses more than 1/3 of its slots.
constexpr uint64_t kSparseDivisor = 4;

std::optional<ObjectId> find_edge_target(std::span<const Edge> edges, LabelId label) {
  const auto edge = std::ranges::find(edges, label, &Edge::label);
  return edge == edges.end() ? std::nullopt : std::optional(edge->target);
}

}  // namespace

CollectionLayouts::CollectionLayouts(const Graph& graph) : graph_(graph), layouts_(graph.names.get_type_count()) {
  // A JDK without the field has another layout.
  const auto add_layout = [&](Kind kind, const std::string& class_name, const std::string& field) {
    const auto type = graph.names.find_type("java.util." + class_name);
    const auto label = graph.names.find_field("java.util." + field, false);
    if (!type || !label) return;
    layouts_[*type] = {kind, *label};
    if (kind == Kind::kSet) backing_map_fields_.push_back(*label);
  };
  add_layout(Kind::kList, "ArrayList", "ArrayList.elementData");
  add_layout(Kind::kList, "Vector", "Vector.elementData");
  add_layout(Kind::kList, "Stack", "Vector.elementData");
  add_layout(Kind::kList, "ArrayDeque", "ArrayDeque.elements");
  add_layout(Kind::kList, "PriorityQueue", "PriorityQueue.queue");
  add_layout(Kind::kList, "concurrent.CopyOnWriteArrayList", "concurrent.CopyOnWriteArrayList.array");
  add_layout(Kind::kHashTable, "HashMap", "HashMap.table");
  add_layout(Kind::kHashTable, "LinkedHashMap", "HashMap.table");
  add_layout(Kind::kHashTable, "Hashtable", "Hashtable.table");
  add_layout(Kind::kHashTable, "WeakHashMap", "WeakHashMap.table");
  add_layout(Kind::kHashTable, "IdentityHashMap", "IdentityHashMap.table");
  add_layout(Kind::kHashTable, "concurrent.ConcurrentHashMap", "concurrent.ConcurrentHashMap.table");
  add_layout(Kind::kLinked, "LinkedList", "LinkedList.first");
  add_layout(Kind::kLinked, "TreeMap", "TreeMap.root");
  add_layout(Kind::kSet, "HashSet", "HashSet.map");
  add_layout(Kind::kSet, "LinkedHashSet", "HashSet.map");
  add_layout(Kind::kSet, "TreeSet", "TreeSet.m");
}

CollectionUsage CollectionLayouts::measure_usage(const VisitedObject& collection, Buffer<Edge>& scratch) const {
  Layout layout = layouts_[collection.info.type];
  ObjectId object = collection.id;
  uint64_t shallow_bytes = collection.info.bytes;
  std::optional<ObjectId> storage = find_edge_target(collection.edges, layout.storage_field);
  if (layout.kind == Kind::kSet) {
    if (!storage) return {};
    object = *storage;
    scratch.resize(0);
    const ObjectInfo map = graph_.scan_object(object, scratch);
    layout = layouts_[map.type];
    if (layout.kind == Kind::kNone || layout.kind == Kind::kSet) return {};
    shallow_bytes += map.bytes;
    storage = find_edge_target(scratch, layout.storage_field);
  }
  CollectionUsage usage = measure_storage(object, layout.kind, storage, scratch);
  if (usage.is_empty) usage.wasted_bytes += shallow_bytes;
  return usage;
}

CollectionUsage CollectionLayouts::measure_storage(ObjectId collection, Kind kind, std::optional<ObjectId> storage,
                                                   Buffer<Edge>& scratch) const {
  // The size field also counts null elements and colliding keys, but not every class has one, and redaction zeroes it.
  const uint64_t size = graph_.read_value_fields(collection);
  if (!storage || kind == Kind::kLinked) return {.is_empty = !storage && size == 0};
  const uint64_t length = graph_.get_array_length(*storage);
  if (length == 0) return {.is_empty = true};  // Such arrays are shared
  if (size * kSparseDivisor > length) return {};

  scratch.resize(0);
  const ObjectInfo array = graph_.scan_object(*storage, scratch);
  uint64_t used_slots = std::ranges::count(scratch, LabelId{kElement}, &Edge::label);
  for (uint32_t slice = 0; slice < array.slice_count && used_slots * kSparseDivisor <= length; ++slice) {
    scratch.resize(0);
    graph_.scan_slice(*storage, slice, scratch);
    used_slots += scratch.size();
  }
  const uint64_t count = std::max(size, used_slots);
  if (count == 0) return {true, array.bytes};
  if (count * kSparseDivisor > length) return {};
  const uint64_t needed_length = kind == Kind::kList ? count : std::bit_ceil((4 * count + 2) / 3);  // Load factor 0.75
  const auto get_aligned_bytes = [&](uint64_t slots) { return (slots * graph_.reference_bytes + 7) / 8 * 8; };
  return {false, get_aligned_bytes(length) - get_aligned_bytes(std::min(needed_length, length))};
}

}  // namespace jvmwatch::heap
