#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/time.h"
#include "jvmwatch/v1/allocations.pb.h"

namespace jvmwatch {

// A sampled object, or a step of a series, that represents `weight` bytes.
struct WeightedSample {
  static constexpr MutatorTime kNotFreed = MutatorTime::max();

  bool is_live() const { return free_time == kNotFreed; }

  MutatorTime allocation_time;
  MutatorTime free_time = kNotFreed;
  double weight = 0;
  double variance = 0;  // Of `weight`; 0 if the sampling probability was 1
  uint32_t site_index = 0;
};

using SampleSpan = std::span<const WeightedSample>;

// Sampled objects, classes or threads, with the stacks that created them.
struct SampleSet {
  std::vector<v1::AllocationSite> sites;
  std::vector<WeightedSample> live_samples;
  std::vector<WeightedSample> freed_samples;  // Only the long-lived ones
  MutatorTime end_time;                       // Liveness is known up to this time
};

double sum_live_weight(SampleSpan samples);

// The time by which `fraction` of the live weight had been allocated. `samples` must have a live sample.
MutatorTime compute_allocation_quantile(SampleSpan samples, double fraction);

// The live weight allocated after `time`, minus the weight that was live at `time` and has been freed.
double compute_net_growth_since(SampleSpan samples, MutatorTime time);

// Groups `samples`, which must be live and index `sample_set.sites`, by stack. Returns the `max_count` stacks with the
// most weight in descending order, each with its share, and its dominant class or native frames.
std::vector<v1::AllocationSite> find_top_sites(const SampleSet& sample_set, SampleSpan samples, size_t max_count);

}  // namespace jvmwatch
