#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

using NamedCounts = google::protobuf::RepeatedPtrField<v1::NamedCount>;

inline void add_count(NamedCounts& counts, std::string_view name, int64_t count) {
  v1::NamedCount& entry = *counts.Add();
  entry.set_name(std::string(name));
  entry.set_count(count);
}

// Returns the `max_count` largest counts and the sum of the rest as "other", to bound the label cardinality.
inline NamedCounts select_largest_counts(const std::map<std::string, int64_t>& counts, size_t max_count) {
  std::vector<std::pair<std::string_view, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, {}, [](const auto& entry) { return std::pair(-entry.second, entry.first); });
  NamedCounts largest;
  int64_t other_count = 0;
  for (const auto& [name, count] : sorted) {
    if (static_cast<size_t>(largest.size()) < max_count && name != "other") {
      add_count(largest, name, count);
    } else {
      other_count += count;
    }
  }
  if (other_count > 0) add_count(largest, "other", other_count);
  return largest;
}

}  // namespace jvmwatch
