#pragma once

#include "analysis/memory/heap_candidates.h"

namespace jvmwatch {

// Sets the trends of `candidates` in a JVM without allocation samples. A comparison with an earlier snapshot shows
// which holders grew. Without one, the holder whose size best matches the live set's growth gets that growth.
void estimate_unsampled_growth(const Evidence& evidence, const v1::Trend& live_set_trend,
                               std::vector<HeapCandidate>& candidates);

}  // namespace jvmwatch
