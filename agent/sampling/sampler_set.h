#pragma once

#include <mutex>

#include "agent/sampling/allocation_sampler.h"
#include "agent/sampling/origin_sampler.h"

namespace jvmwatch {

// The agent's samplers, which share one stack table.
struct SamplerSet {
  SamplerSet(const Jvm& jvm, const HeapPools& heap_pools, const MutatorClock& clock,
             std::optional<uint64_t> interval_bytes)
      : resolver(jvm.jvmti),
        stacks(jvm, heap_pools, resolver),
        allocations(jvm, stacks, clock, interval_bytes),
        classes(stacks, clock, 4),
        threads(stacks, clock, 2) {}

  // The caller holds `sweep_mutex`.
  void sweep_samples(JNIEnv* jni) {
    stacks.prepare_backtrace_reader(jni);
    allocations.sweep_samples(jni);
    classes.sweep_samples(jni);
    threads.sweep_samples(jni);
  }

  FrameResolver resolver;
  StackSampler stacks;
  AllocationSampler allocations;
  OriginSampler classes, threads;
  // A sweep deletes weak references, so a heap snapshot holds this for as long as it uses them.
  std::mutex sweep_mutex;
};

}  // namespace jvmwatch
