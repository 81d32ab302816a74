#pragma once

#include <map>
#include <string>

#include "base/time.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// The holders' sizes in one snapshot. Without allocation samples, only a comparison shows which holder grows.
struct SnapshotSummary {
  SnapshotSummary(const v1::HeapAnalysis& heap, MutatorTime snapshot_time) : time(snapshot_time), bytes(heap.bytes()) {
    for (const auto* holders : {&heap.suspects(), &heap.other_holders()}) {
      for (const v1::HeapHolder& holder : *holders) bytes_by_holder[holder.holder()] += holder.retained_bytes();
    }
  }

  int64_t get_holder_bytes(const std::string& holder) const {
    const auto found = bytes_by_holder.find(holder);
    return found == bytes_by_holder.end() ? 0 : found->second;
  }

  MutatorTime time;
  int64_t bytes;
  std::map<std::string, int64_t> bytes_by_holder;
};

}  // namespace jvmwatch
