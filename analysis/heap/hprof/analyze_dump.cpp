#include "analysis/heap/hprof/analyze_dump.h"

#include "analysis/heap/hprof/dump_graph.h"
#include "analysis/heap/queries/query_heap.h"
#include "base/time.h"
#include "base/units.h"

namespace jvmwatch::heap {

v1::HeapAnalysis analyze_dump(ByteSource& source, const AnalysisOptions& options,
                              std::span<const uint64_t> sample_handles, std::string_view command) {
  DumpGraph graph(source, sample_handles, command, options.workers, options.query.waste());
  options.report_phase("analyzing, step 1 of 4: reachable objects");
  v1::HeapAnalysis result = query_heap(graph, options);
  result.set_source(v1::HEAP_SOURCE_DUMP_FILE);
  constexpr auto kMaxTime = std::chrono::floor<std::chrono::milliseconds>(Duration::max());
  result.set_time_unix_nanos(to_nanos(std::clamp(graph.get_dump().time.time_since_epoch(), 0ms, kMaxTime)));
  if (graph.get_dump().is_truncated) {
    result.set_truncated(true);
    result.add_notes(
        "The dump is truncated. The analysis covers all objects in it, garbage included, and paths may be incomplete.");
  }
  if (!graph.get_dump().is_truncated && graph.lacks_virtual_stacks()) {
    result.add_notes(
        "This JDK's dumps omit the stacks of virtual threads, so objects with no known holder are included.");
  }
  if (const uint64_t count = graph.get_dump().records.cut_array_count; count > 0) {
    result.add_notes(
        std::format("The dump has only the first 4 GiB of {}, so sizes that include one are too small. "
                    "`jvmwatch heap PID` has no such limit.",
                    format_count(count, "array")));
  }
  if (graph.get_dump().has_later_dumps) {
    result.add_notes("The file contains several dumps. Only the first is analyzed.");
  }
  return result;
}

}  // namespace jvmwatch::heap
