#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

#include "base/time.h"

namespace jvmwatch {

// If `samples` has more than `max_count` entries, keeps the 3/4 of that number with the highest lifetime / age ratio.
template <typename FreedSample>
void evict_short_lived_samples(std::vector<FreedSample>& samples, size_t max_count, MutatorTime now) {
  if (samples.size() <= max_count) return;
  const auto get_relevance = [now](const FreedSample& sample) {
    return Seconds(sample.free_time - sample.allocation_time) / (now - sample.allocation_time + 1ns);
  };
  const auto kept = samples.begin() + max_count / 4 * 3;
  std::ranges::nth_element(samples, kept, std::greater(), get_relevance);
  samples.erase(kept, samples.end());
}

}  // namespace jvmwatch
