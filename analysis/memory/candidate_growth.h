#pragma once

#include "analysis/memory/heap_candidates.h"

namespace jvmwatch {

// The Java heap or the native one.
struct SampledHeap {
  const SampleSet& samples;
  MutatorTime start_time;        // Of the sampling
  double limit_bytes = 0;        // 0 if unknown
  const v1::Trend& usage_trend;  // Measured without sampling error
};

// Sets each candidate's trend and recent growth from the ages of its samples.
void estimate_sampled_growth(const Evidence& evidence, const SampledHeap& sampled_heap, HeapCandidates& heap);

// The same for the Java heap. Without samples, it uses `live_set_trend` and earlier snapshots.
void estimate_candidate_growth(const Evidence& evidence, const v1::Trend& live_set_trend, HeapCandidates& heap);

}  // namespace jvmwatch
