#pragma once

#include "analysis/heap/graph.h"
#include "os/workers.h"

namespace jvmwatch::heap {

struct AnalysisOptions {
  Workers workers;
  uint64_t dominator_budget_bytes = UINT64_MAX;    // If exceeded, the result is marked as approximate
  std::optional<uint64_t> region_bytes;            // Only on G1
  v1::HeapQuery query;                             // See query_heap()
  std::function<void(std::string_view)> on_phase;  // Called with the name of each long phase, when it starts

  void report_phase(std::string_view name) const {
    if (on_phase) on_phase(name);
  }
};

class MarkResult;
struct FoldedHeap;

// Adds to a finished result, while the intermediate data still exists.
using AnalysisExtension = std::function<void(const MarkResult&, FoldedHeap&, v1::HeapAnalysis&)>;

// Sets every field except the source and the timings. Time and memory are near linear for any graph. Refines the
// roots and the names of `graph`.
v1::HeapAnalysis analyze_heap(Graph& graph, const AnalysisOptions& options, const AnalysisExtension& extend = {});

}  // namespace jvmwatch::heap
