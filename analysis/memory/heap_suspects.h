#pragma once

#include <vector>

#include "analysis/memory/heap_candidates.h"

namespace jvmwatch {

// The live set, ending with the usage that the failure or the snapshot shows.
Series compute_live_set_series(const Evidence& evidence);

// After an exhaustion, a heap that filled in a single burst counts as growing even if the rate was uneven.
v1::Trend compute_live_set_trend(const Evidence& evidence, const Series& live_set);

// Removes the candidates whose size and growth are both insignificant, and sorts the most likely leak first.
void rank_significant_candidates(const Evidence& evidence, HeapCandidates& heap);

// Returns the heap's significant holders or, without a snapshot, allocation origins, the most likely leak first.
std::vector<HeapCandidate> rank_heap_candidates(const Evidence& evidence, const v1::Trend& live_set_trend);

}  // namespace jvmwatch
