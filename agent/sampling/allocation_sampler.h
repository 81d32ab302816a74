#pragma once

#include <atomic>
#include <optional>

#include "agent/events/mutator_clock.h"
#include "agent/sampling/live_sample_table.h"
#include "agent/sampling/stack_sampler.h"
#include "base/error.h"

namespace jvmwatch {

// Samples allocations (JDK 11 and later) and tracks which of them survive.
class AllocationSampler {
 public:
  // If `interval_bytes` is 0 or empty, the interval adapts to a CPU budget.
  AllocationSampler(const Jvm& jvm, StackSampler& stacks, const MutatorClock& clock,
                    std::optional<uint64_t> interval_bytes);

  // Call in the live phase, after the other command-line agents have loaded: only one agent can hold the capability.
  // An error gives the reason that sampling is off.
  Result<> set_enabled(bool should_enable);

  // For the SampledObjectAlloc callback. Returns true if a sweep is due.
  bool on_object_sampled(JNIEnv* jni, jobject object, jclass type, jlong size);

  // Records a completed collection of the old generation.
  void record_old_collection(MutatorTime start_time) {
    old_collection_time_ = std::max(old_collection_time_.load(), start_time);
  }

  // One thread at a time.
  void sweep_samples(JNIEnv* jni);
  // Halves an adaptive interval if the CPU budget allows it.
  void reduce_interval();

  const LiveSampleTable& get_table() const { return table_; }
  // Every object allocated before this time has been through a collection.
  MutatorTime get_collected_time() const { return collected_time_; }
  bool is_enabled() const { return is_enabled_; }
  int64_t get_interval_bytes() const { return interval_bytes_; }

  // Never enters the JVM.
  v1::AllocationProfile build_profile() const;

 private:
  void change_interval(int64_t expected_bytes, int64_t new_bytes);
  void update_jvm_interval();
  void charge_budget(MonotonicTime now, Duration cost);
  double get_tracking_probability(double size_bytes) const;

  const Jvm& jvm_;
  StackSampler& stacks_;
  const MutatorClock& clock_;
  const bool is_adaptive_;
  const int64_t max_heap_bytes_;
  const bool is_stop_the_world_;
  const bool is_generational_zgc_;
  const UnixTime start_time_ = UnixClock::now();
  LiveSampleTable table_;
  std::atomic<bool> is_enabled_ = false;
  std::atomic<int64_t> interval_bytes_;
  std::atomic<MonotonicTime> budget_refill_time_;  // When the CPU budget will cover the work done so far
  std::atomic<MutatorTime> old_collection_time_, collected_time_;
  std::atomic<int64_t> tracked_young_bytes_ = 0;
};

}  // namespace jvmwatch
