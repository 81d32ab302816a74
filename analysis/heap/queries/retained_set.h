#pragma once

#include "analysis/heap/queries/query_context.h"

namespace jvmwatch::heap {

// The instances of some classes, and every object to which all paths lead through one of them. Each of these objects
// counts for one nearest instance.
struct RetainedSet {
  // Extends FoldedHeap::root_paths.
  RetainedSet(const QueryContext& context, std::span<const TypeId> types);

  // By the instances' node of FoldedHeap::root_paths.
  std::vector<uint64_t> instances_by_path;
  std::vector<uint64_t> bytes_by_path;

  std::vector<ObjectTotals> by_type;
  std::vector<ObjectTotals> by_field;  // By the label of the edge that leaves the instance. Without the instances
};

}  // namespace jvmwatch::heap
