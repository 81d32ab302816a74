#pragma once

#include "analysis/heap/queries/object_walker.h"

namespace jvmwatch::heap {

struct CollectionUsage {
  bool is_empty = false;
  uint64_t wasted_bytes = 0;  // All of an empty collection, or the excess slots of a sparse one
};

// Knows the JDK's mutable collections by their exact class, because a subclass may keep its elements elsewhere.
class CollectionLayouts {
 public:
  explicit CollectionLayouts(const Graph& graph);

  bool is_collection(TypeId type) const { return layouts_[type].kind != Kind::kNone; }

  // Whether `label` leads from a set to its map, which measure_usage() counts as part of the set.
  bool is_backing_map_field(LabelId label) const { return std::ranges::contains(backing_map_fields_, label); }

  // Requires is_collection(). `scratch` is overwritten.
  CollectionUsage measure_usage(const VisitedObject& collection, Buffer<Edge>& scratch) const;

 private:
  enum class Kind : uint8_t { kNone, kList, kHashTable, kLinked, kSet };

  struct Layout {
    Kind kind = Kind::kNone;
    LabelId storage_field = 0;  // The array, the first node or the map
  };

  CollectionUsage measure_storage(ObjectId collection, Kind kind, std::optional<ObjectId> storage,
                                  Buffer<Edge>& scratch) const;

  const Graph& graph_;
  std::vector<Layout> layouts_;  // By type
  std::vector<LabelId> backing_map_fields_;
};

}  // namespace jvmwatch::heap
