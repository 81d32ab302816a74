#include "analysis/memory/native_suspects.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/memory/candidate_growth.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/heap_suspects.h"

namespace jvmwatch {
namespace {

void clear_growth(HeapCandidate& candidate) {
  if (is_growing(candidate.get_trend())) candidate.suspect.clear_trend();
  candidate.recent_growth_bytes = 0;
}

// Two kinds of site seem to grow far faster than the resident memory: a full cache that replaces entries from before
// the sampling, and code that frees its blocks through a pointer that is not intercepted.
void clear_apparent_growth(const Evidence& evidence, const Growth& usage_growth,
                           std::vector<HeapCandidate>& candidates) {
  const double increase_bytes =
      evidence.history.get_series(v1::RESOURCE_NATIVE).compute_increase(evidence.native_allocations->get_duration());
  const auto exceeds_increase = [&](const HeapCandidate& candidate) {
    return candidate.estimate_growth() > kMaxAllocatedPerResidentByte * increase_bytes;
  };
  // So does a leak of mostly untouched blocks. It remains a suspect unless another site explains the increase.
  const bool is_explained_by_other = std::ranges::any_of(candidates, [&](const HeapCandidate& candidate) {
    return !exceeds_increase(candidate) && candidate.estimate_growth() >= std::max(kMinGrowthBytes, increase_bytes / 2);
  });
  const bool is_usage_growing = usage_growth.kind != Growth::Kind::kNone;
  for (HeapCandidate& candidate : candidates) {
    const bool is_small = std::min(candidate.estimate_growth(), increase_bytes) < kMinSampledNativeGrowthBytes;
    if (is_usage_growing ? is_explained_by_other && exceeds_increase(candidate)
                         : is_small || exceeds_increase(candidate)) {
      clear_growth(candidate);
    }
  }
}

}  // namespace

NativeSuspects find_native_suspects(const Evidence& evidence, const Growth& usage_growth) {
  if (!evidence.native_allocations) return {};
  const NativeAllocations& allocations = *evidence.native_allocations;
  HeapCandidates heap = find_native_candidates(allocations.samples);
  estimate_sampled_growth(evidence,
                          {.samples = allocations.samples,
                           .start_time = allocations.start_time,
                           .limit_bytes = static_cast<double>(evidence.get_limit(v1::RESOURCE_NATIVE).value()),
                           .usage_trend = usage_growth.trend},
                          heap);
  clear_apparent_growth(evidence, usage_growth, heap.candidates);
  NativeSuspects result;
  for (const HeapCandidate& candidate : heap.candidates) result.growth_bytes += candidate.estimate_growth();
  std::erase_if(heap.candidates, [](const HeapCandidate& candidate) { return candidate.bytes < kMinGrowthBytes; });
  rank_significant_candidates(evidence, heap);
  result.has_growing_suspect = !heap.candidates.empty() && heap.candidates[0].estimate_growth() > 0;
  for (HeapCandidate& candidate : heap.candidates | std::views::take(kMaxOffHeapSuspects)) {
    result.suspects.push_back(std::move(candidate.suspect));
  }
  return result;
}

}  // namespace jvmwatch
