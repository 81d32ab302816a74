#include "analysis/memory/heap_suspects.h"

#include <algorithm>

#include "analysis/memory/candidate_growth.h"
#include "analysis/memory/operations.h"

namespace jvmwatch {
namespace {

// Of two collections that grow at a similar rate, the one that can neither evict nor is leveling off is the leak.
auto compute_rank(const HeapCandidate& candidate) {
  const v1::Trend& trend = candidate.get_trend();
  const double weight = (candidate.get_holder().unbounded() ? 2 : 1) * (trend.slowing() ? 0.5 : 1);
  return std::tuple(weight * trend.growth(), candidate.recent_growth_bytes, candidate.bytes);
}

}  // namespace

Series compute_live_set_series(const Evidence& evidence) {
  const History& history = evidence.history;
  if (!evidence.is_exhausted() && !evidence.snapshot) return history.compute_live_set();
  const int64_t live_bytes = evidence.get_limit(v1::RESOURCE_HEAP).used();
  return history.get_series(v1::RESOURCE_HEAP).copy_with_last_point(history.now(), live_bytes);
}

v1::Trend compute_live_set_trend(const Evidence& evidence, const Series& live_set) {
  v1::Trend trend = live_set.compute_trend();
  const Duration run_duration = evidence.history.get_mutator_duration();
  const int64_t live_bytes = live_set.get_last_value();
  if (!evidence.is_exhausted() || run_duration >= kMinTrendDuration || trend.growth() >= live_bytes / 2) return trend;
  // The heap was empty at the start of so short a run, but a data set that was loaded first is not part of the burst.
  const bool had_plateaued = run_duration > 2 * kMaxFillIdleDuration &&
                             live_set.compute_increase(run_duration / 3 * 2) < kMinDominantFraction * live_bytes;
  return had_plateaued ? trend : make_growing_trend(live_bytes, run_duration);
}

void rank_significant_candidates(const Evidence& evidence, HeapCandidates& heap) {
  double max_growth = 0;
  for (const HeapCandidate& candidate : heap.candidates) {
    if (!candidate.is_operation || evidence.has_failed())
      max_growth = std::max(max_growth, candidate.estimate_growth());
  }
  // Smaller growth accompanies a leak, as an index or a statistic does.
  const double min_growth = std::max(kMinSuspectBytes, kMinSuspectFraction * max_growth);
  std::erase_if(heap.candidates, [&](const HeapCandidate& candidate) {
    return candidate.estimate_growth() < min_growth && candidate.bytes < kMinSuspectFraction * heap.total_bytes;
  });
  std::ranges::sort(heap.candidates, std::greater(), compute_rank);
}

std::vector<HeapCandidate> rank_heap_candidates(const Evidence& evidence, const v1::Trend& live_set_trend) {
  HeapCandidates heap = find_heap_candidates(evidence);
  estimate_candidate_growth(evidence, live_set_trend, heap);
  for (HeapCandidate& candidate : heap.candidates) {
    candidate.is_operation = is_operation(evidence, candidate.suspect, candidate.get_holder(), candidate.age);
  }
  rank_significant_candidates(evidence, heap);
  return std::move(heap.candidates);
}

}  // namespace jvmwatch
