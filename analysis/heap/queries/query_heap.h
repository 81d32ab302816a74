#pragma once

#include "analysis/heap/analysis.h"

namespace jvmwatch::heap {

// Runs analyze_heap() and answers `options.query`. HeapAnalysis.query omits the parts that it could not answer: the
// unreachable objects of a source that does not list them, and those that need exact dominators if memory is short.
v1::HeapAnalysis query_heap(Graph& graph, const AnalysisOptions& options);

}  // namespace jvmwatch::heap
