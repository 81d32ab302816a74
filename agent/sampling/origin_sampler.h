#pragma once

#include <atomic>

#include "agent/events/mutator_clock.h"
#include "agent/sampling/live_sample_table.h"
#include "agent/sampling/stack_sampler.h"

namespace jvmwatch {

// Samples the stacks that define classes or start threads. The sampling rate falls as their count grows.
class OriginSampler {
 public:
  OriginSampler(StackSampler& stacks, const MutatorClock& clock, int64_t initial_weight)
      : stacks_(stacks), clock_(clock), initial_weight_(initial_weight) {}

  // Calls `make_label` only if `object` is sampled.
  void on_created(JNIEnv* jni, jobject object, const auto& make_label) {
    constexpr int64_t kMaxWeight = 128;
    const uint64_t index = count_++;
    const int64_t weight = std::min<int64_t>(initial_weight_ + index / 64, kMaxWeight);
    // Hashed, so that sampling does not alias with a periodic pattern in the application.
    if ((index * 0x9e3779b97f4a7c15 >> 40) % weight != 0) return;
    table_.add_sample(jni, object, stacks_.capture_stack(jni),
                      {.label = make_label(), .allocation_time = clock_.now(), .weight = static_cast<double>(weight)});
  }

  void sweep_samples(JNIEnv* jni) { table_.sweep_samples(jni, clock_.now(), {}); }
  SampleSet read_samples() const { return table_.read_samples(clock_.now()); }

 private:
  StackSampler& stacks_;
  const MutatorClock& clock_;
  LiveSampleTable table_;
  const int64_t initial_weight_;
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace jvmwatch
