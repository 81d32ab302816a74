#pragma once

#include "agent/hotspot/jvm.h"
#include "agent/sampling/handle_sampler.h"
#include "agent/sampling/sampler_set.h"

namespace jvmwatch {

// Tracks the code that created the open file descriptors and the memory mappings. Thread-safe.
class HandleTracker {
 public:
  HandleTracker(StackSampler& stacks, const MutatorClock& clock) : stacks_(stacks), clock_(clock) {}

  // For HandleHooks.
  void on_descriptor_opened(JNIEnv* jni, int descriptor);
  void on_mapped(JNIEnv* jni, uintptr_t address);
  void on_unmapping(uintptr_t address) { mappings_.remove_sample(address); }

  // `resource` is FILE_DESCRIPTORS or MEMORY_MAPPINGS. Neither enters the JVM. Only the first counts the handles by
  // kind, which scans procfs.
  HandleUsage read_usage(v1::Resource resource) const;
  HandleUsage read_samples(v1::Resource resource) const;

 private:
  HandleSampler::Sample capture_sample(JNIEnv* jni, const DescriptorIdentity& identity, double weight);

  StackSampler& stacks_;
  const MutatorClock& clock_;
  HandleSampler descriptors_, mappings_;
};

}  // namespace jvmwatch
