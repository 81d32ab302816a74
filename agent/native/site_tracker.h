#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/native/native_sample.h"
#include "analysis/memory/sample_set.h"

namespace jvmwatch {

// Groups the native samples that survive a sweep by their stacks, and remembers those that were freed later.
// Not thread-safe.
class SiteTracker {
 public:
  static constexpr size_t kMaxFreedSamples = 4096;

  // Returns a serialized v1::AllocationSite with the stacks of the sample.
  using SiteResolver = std::function<std::string(const NativeSample&)>;

  // A sweep passes each sample of NativeSampleTable::sweep_samples() to the first, and then calls the second.
  void observe_sample(const NativeSample& sample, const SiteResolver& resolve_site);
  void finish_sweep(MutatorTime now);

  // Makes the next sweep resolve each site again.
  void invalidate_sites();

  // A copy shares the immutable stacks, so it is cheap, and another thread may read it.
  SampleSet read_samples() const;

 private:
  struct Site {
    std::shared_ptr<const std::string> stacks;
    double allocated_bytes = 0, allocated_objects = 0;
    bool is_stale = false;
  };
  struct Entry {
    uint64_t site_key;
    MutatorTime allocation_time, free_time;
    double size, weight;
    bool is_observed;
  };

  std::unordered_map<uint64_t, Site> sites_;  // Those of live samples, by the hash of their stacks
  std::unordered_map<uint64_t, Entry> live_;  // By sample ID
  std::vector<Entry> freed_;
  MutatorTime sweep_time_;
};

}  // namespace jvmwatch
