#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/heap/marking.h"

namespace jvmwatch::heap {

// One worker's findings.
class WasteTotals {
 public:
  using Key = std::array<uint32_t, 3>;  // The kind, the holder and the class

  void add_object(v1::Waste::Kind kind, LabelId holder, TypeId type, uint64_t wasted_bytes) {
    by_key[{static_cast<uint32_t>(kind), holder, type}] += {1, wasted_bytes};
  }

  boost::unordered_flat_map<Key, ObjectTotals> by_key;
};

}  // namespace jvmwatch::heap
