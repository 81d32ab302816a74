#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "analysis/memory/evidence.h"

namespace jvmwatch {

// A part of the Java or native heap that may become a suspect: one holder's objects or, without a snapshot, one
// allocation origin's.
struct HeapCandidate {
  // The collector clears soft references before it fails, so the growth of such a candidate is not a leak.
  bool is_softly_reachable() const;

  const v1::HeapHolder& get_holder() const { return holder != nullptr ? *holder : v1::HeapHolder::default_instance(); }
  const v1::Trend& get_trend() const { return suspect.trend(); }
  double estimate_growth() const { return std::max<double>(get_trend().growth(), recent_growth_bytes); }

  const v1::HeapHolder* holder = nullptr;  // In Evidence::snapshot
  std::vector<WeightedSample> samples;     // All live
  double bytes = 0;
  double recent_growth_bytes = 0;  // Ranks candidates that have too few samples for a trend
  std::optional<Duration> age;     // Of all but its oldest few objects
  bool is_operation = false;       // It is the working set of calls that are still running
  v1::Suspect suspect;
};

struct HeapCandidates {
  std::vector<HeapCandidate> candidates;  // Largest first
  double total_bytes = 0;                 // Includes the parts too small to be candidates
  // Not yet collected, but unreachable in the snapshot. Their free times are estimates.
  std::vector<WeightedSample> unreachable_samples;
};

// Both fill in every field of each candidate's suspect except its trend and consumers.
HeapCandidates find_heap_candidates(const Evidence& evidence);
HeapCandidates find_native_candidates(const SampleSet& blocks);

}  // namespace jvmwatch
