#include "analysis/heap/queries/query_heap.h"

#include "analysis/heap/queries/queries.h"

namespace jvmwatch::heap {

v1::HeapAnalysis query_heap(Graph& graph, const AnalysisOptions& options) {
  constexpr size_t kMaxQueriedVirtualThreads = 500'000;
  if (options.query.ByteSizeLong() == 0) return analyze_heap(graph, options);
  if (options.query.threads()) graph.max_virtual_threads = kMaxQueriedVirtualThreads;
  return analyze_heap(graph, options, [&](const MarkResult& marks, FoldedHeap& heap, v1::HeapAnalysis& result) {
    const QueryContext context{graph, graph.names, marks, heap, options.workers};
    v1::HeapQuery& query = *result.mutable_query();
    query.set_index(options.query.index());
    query.set_unreachable(options.query.unreachable() && graph.object_count);
    if (heap.is_exact) {
      query.set_class_pattern(options.query.class_pattern());
      query.set_waste(options.query.waste());
      query.set_threads(options.query.threads());
    }
    if (query.index()) add_index(context, result);
    if (query.unreachable()) add_unreachable_classes(context, result);
    if (query.waste()) add_waste(context, result);
    if (query.threads()) add_threads(context, result);
    if (!query.class_pattern().empty()) add_referrers(context, query.class_pattern(), result);
  });
}

}  // namespace jvmwatch::heap
