#pragma once

#include <atomic>
#include <random>

#include "agent/sampling/stack_table.h"
#include "analysis/memory/evidence.h"
#include "base/time.h"

namespace jvmwatch {

// Weak references to sampled objects, with their allocation stacks. Bounded by downsampling, which keeps the estimates
// unbiased. Its mutex is never held across a call into the JVM.
class LiveSampleTable {
 public:
  static constexpr size_t kMaxSamples = 4096;
  static constexpr size_t kMaxIdleSites = 512;

  struct Sample {
    std::string label;  // Distinguishes sites with the same stack; usually the class name
    MutatorTime allocation_time;
    double size = 1;
    double weight = 1;  // The total size that this sample represents
    double tracking_probability = 1;
  };

  // Call on the allocating thread. A null `object` is counted but not tracked. Returns true if a sweep is due.
  bool add_sample(JNIEnv* jni, jobject object, StackTable::StackPointer stack, const Sample& sample);

  // Removes freed objects, and returns the latest allocation time among them. Surviving objects allocated before
  // `old_collection_time` were live at that time. One thread at a time may sweep or use read_samples' `references`.
  // A weak reference leaves the table before it is deleted, so at a safepoint all references in the table are valid.
  MutatorTime sweep_samples(JNIEnv* jni, MutatorTime now, MutatorTime old_collection_time);

  // Returns the samples allocated up to `end_time`. `references` receives one entry for each survivor.
  SampleSet read_samples(MutatorTime end_time, std::vector<jweak>* references = nullptr) const;

  void fill_profile(v1::AllocationProfile& profile, MutatorTime end_time) const;

  // Sums actual sizes, not weights.
  double sum_sizes_allocated_after(MutatorTime time) const;

 private:
  struct Site {
    // Call with the mutex held. The totals are atomic so that they can be read without it.
    void add_allocation(double added_bytes, double added_objects) {
      bytes = bytes + added_bytes;
      objects = objects + added_objects;
    }

    std::string label;
    StackTable::StackPointer stack;
    std::atomic<double> bytes = 0, objects = 0;
  };
  struct Entry {
    jweak object;
    std::shared_ptr<Site> site;
    MutatorTime allocation_time;
    MutatorTime free_time;  // For a live object, the last time at which it was known to be live
    float size, weight;
  };

  void downsample(std::vector<jweak>& released);
  std::vector<std::shared_ptr<Site>> evict_idle_sites();
  SampleSet build_sample_set(MutatorTime end_time, bool include_idle_sites, std::vector<jweak>* references) const;

  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, std::shared_ptr<Site>> sites_;  // By the hash of the label and the stack
  Site evicted_totals_{.label = "(rare sites)"};
  std::vector<Entry> live_, freed_;
  size_t site_count_after_eviction_ = 0;
  MutatorTime last_sweep_time_;
  std::minstd_rand random_;
};

}  // namespace jvmwatch
