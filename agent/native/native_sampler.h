#pragma once

#include <atomic>
#include <cstdint>

#include "agent/events/mutator_clock.h"
#include "agent/hotspot/code_sources.h"
#include "analysis/memory/sample_set.h"
#include "base/units.h"

namespace jvmwatch {

// Samples the native allocations of all loaded libraries, and tracks which of them survive. Intercepts and allocates
// nothing until start(). There is one in a process, and it is never destroyed.
//
// start(), stop() and sweep_samples() are serialized by a mutex, and wait for a dlopen() in progress. The const methods
// never enter the JVM or the loader, and never wait for an application thread.
class NativeSampler {
 public:
  static constexpr int64_t kMeanIntervalBytes = 256 * kKiB;

  struct Statistics {
    int64_t dropped_sample_count = 0;    // The table had no free entry, so the estimate omits them
    int64_t incomplete_stack_count = 0;  // Java stacks that were cut because the table of method names is full
    int64_t hooked_library_count = 0;
    int64_t reset_count = 0;  // Times that all samples were discarded, because another tool had replaced the hooks
    MutatorTime start_time;   // Of the last start() or reset
  };

  NativeSampler(const Jvm& jvm, const MutatorClock& clock, LiveClassOrigins& origins);

  // Call on a platform thread. Does nothing if sampling is active. Throws if the hooks cannot be installed.
  void start(JNIEnv* jni);

  // Removes the hooks and discards the samples. start() may follow.
  void stop();

  bool is_active() const { return is_active_; }

  // Call about once a second. Hooks the libraries that were loaded since the last call, and resolves the stacks of the
  // new samples. Does nothing unless sampling is active.
  void sweep_samples(JNIEnv* jni);

  // The samples as of the last sweep, which is the `end_time`. A freed sample is one that survived a sweep. A site has
  // `library`, `native_frames`, `frames` and the live totals; its allocated totals count only what survived a sweep.
  SampleSet read_samples() const;

  Statistics get_statistics() const;

 private:
  struct State;

  const Jvm& jvm_;
  const MutatorClock& clock_;
  LiveClassOrigins& origins_;
  std::atomic<State*> state_ = nullptr;
  std::atomic<bool> is_active_ = false;
};

}  // namespace jvmwatch
