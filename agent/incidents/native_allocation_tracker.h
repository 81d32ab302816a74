#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "agent/incidents/incident_context.h"
#include "agent/incidents/shared_history.h"
#include "agent/metrics/named_counts.h"
#include "agent/native/native_sampler.h"
#include "analysis/memory/evidence.h"
#include "analysis/memory/native_growth.h"

namespace jvmwatch {

// Starts and stops the NativeSampler as the `native` option requires, and publishes its samples. Thread-safe.
class NativeAllocationTracker {
 public:
  NativeAllocationTracker(const IncidentContext& context, LiveClassOrigins& origins)
      : mode_(context.options.native_mode), sampler_(context.jvm, context.clock, origins) {}

  // Call with each new memory breakdown. The next update_sampler() acts on it.
  void check_growth(const SharedHistory& shared_history, const v1::MemoryAccount& breakdown, const v1::Limit& limit);

  // Starts, sweeps or stops the sampler. It may wait for a dlopen(). A failure disables Feature::kNativeSampling.
  void update_sampler(JNIEnv* jni);

  // Takes effect before it returns.
  v1::SamplingResponse set_mode(JNIEnv* jni, NativeMode mode);

  // The remaining methods never enter the JVM or wait for update_sampler(), and have the samples as of its last call.
  bool is_active() const { return sampler_.is_active(); }
  std::optional<NativeAllocations> read_allocations() const;
  v1::AllocationProfile build_profile() const;
  void add_measures(v1::Measures& measures) const;

 private:
  void apply_mode_locked(JNIEnv* jni);
  void publish_library_totals_locked();

  std::atomic<NativeMode> mode_;
  NativeSampler sampler_;

  std::mutex mutex_;  // Taken before the sampler's
  NativeSamplingPolicy policy_;
  MonotonicTime next_publish_time_;

  mutable std::mutex totals_mutex_;  // A leaf lock
  NamedCounts bytes_by_library_;
};

}  // namespace jvmwatch
