#include "agent/snapshot/pause_model.h"

#include <algorithm>

#include "base/units.h"

namespace jvmwatch {
namespace {

// CPU times on an AMD EPYC virtual machine, rounded up.
constexpr Duration kBasePause = 2ms;
constexpr Duration kPausePerThread = 5us;
constexpr Duration kRootSearchPerFrame = 2500ns;
constexpr Duration kEscapeBarrierPerFrame = 4500ns;
constexpr Duration kForkPerPageTableKibibyte = 8us;  // 16 ms per resident GiB
constexpr Duration kCopyPerMebibyte = 250us;
constexpr Duration kAnalysisPerMebibyte = 2ms;
constexpr Duration kDumpPerMebibyte = 4ms;

}  // namespace

Duration model_fork_pause(const StackTotals& stacks, int64_t page_table_bytes) {
  const Duration per_frame = kRootSearchPerFrame + (stacks.has_escape_barrier ? kEscapeBarrierPerFrame : 0ns);
  return kBasePause + stacks.thread_count * kPausePerThread + stacks.frame_count * per_frame +
         page_table_bytes / int64_t{kKiB} * kForkPerPageTableKibibyte;
}

// The excess is a fixed cost if the JVM has grown since, and shrinks in proportion if the JVM has shrunk.
Duration correct_pause(Duration modeled, const std::optional<PauseMeasurement>& previous) {
  if (!previous || previous->measured <= previous->modeled) return modeled;
  const double scale = std::min(1.0, to_seconds(modeled) / to_seconds(previous->modeled));
  return modeled + std::chrono::round<Duration>((previous->measured - previous->modeled) * scale);
}

Duration model_copy_pause(int64_t heap_bytes) { return heap_bytes / int64_t{kMiB} * kCopyPerMebibyte; }

Duration model_analysis_time(int64_t heap_bytes) { return heap_bytes / int64_t{kMiB} * kAnalysisPerMebibyte; }

Duration model_dump_pause(int64_t heap_bytes) { return heap_bytes / int64_t{kMiB} * kDumpPerMebibyte; }

}  // namespace jvmwatch
