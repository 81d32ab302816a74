#include <bit>

#include "analysis/heap/queries/queries.h"

namespace jvmwatch::heap {

void add_unreachable_classes(const QueryContext& context, v1::HeapAnalysis& result) {
  constexpr size_t kMaxClasses = 100;
  constexpr ObjectId kBatchSize = 1 << 18;
  const Graph& graph = context.graph;
  std::vector<ObjectTotals> by_type(context.names.get_type_count());
  uint64_t total_bytes = 0;
  std::atomic<ObjectId> next_batch = 0;
  SpinLock totals_lock;
  context.workers.run_parallel([&](unsigned) {
    std::vector<ObjectTotals> own_by_type(by_type.size());
    Buffer<Edge> edges;
    for (ObjectId batch = 0; (batch = next_batch.fetch_add(kBatchSize)) < graph.id_limit;) {
      for (ObjectId first = batch; first < std::min(batch + kBatchSize, graph.id_limit); first += 64) {
        uint64_t bits = graph.get_object_bits(first) & ~context.marks.get_marked_bits(first);
        for (; bits != 0; bits &= bits - 1) {
          edges.resize(0);
          const ObjectInfo info = graph.scan_object(first + std::countr_zero(bits), edges);
          own_by_type[info.type] += {1, info.bytes};
        }
      }
    }
    const std::lock_guard lock(totals_lock);
    for (TypeId type = 0; type < by_type.size(); ++type) {
      by_type[type] += own_by_type[type];
      total_bytes += own_by_type[type].bytes;
    }
  });
  result.set_unreachable_bytes(total_bytes);
  add_largest_classes(context.names, by_type, kMaxClasses, *result.mutable_unreachable_classes());
}

}  // namespace jvmwatch::heap
