#pragma once

#include <bit>
#include <functional>

#include "analysis/heap/graph.h"

namespace jvmwatch {

// The objects that would survive a full collection, in address order. Needs one bit for each id.
class ReachableSet {
 public:
  // Calls `on_object` once for each, with its references.
  ReachableSet(const heap::Graph& graph,
               const std::function<void(heap::ObjectId, heap::TypeId, std::span<const heap::Edge>)>& on_object);

  bool contains(heap::ObjectId object) const { return marked_.test(object); }
  uint64_t size() const { return object_count_; }
  uint64_t get_unknown_count() const { return unknown_count_; }  // Of references to objects without a known class

  void for_each(const auto& visit) const {
    for (heap::ObjectId first = min_id_ / 64 * 64; first <= max_id_; first += 64) {
      for (uint64_t word = marked_.get_word(first); word != 0; word &= word - 1) visit(first + std::countr_zero(word));
    }
  }

 private:
  Bitmap marked_;
  heap::ObjectId min_id_ = UINT64_MAX, max_id_ = 0;
  uint64_t object_count_ = 0, unknown_count_ = 0;
};

}  // namespace jvmwatch
