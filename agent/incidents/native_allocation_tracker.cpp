#include "agent/incidents/native_allocation_tracker.h"

#include <algorithm>
#include <exception>
#include <map>
#include <string>
#include <utility>

#include "agent/runtime/feature_registry.h"
#include "agent/runtime/scheduler.h"
#include "analysis/jvm/java_names.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxLibraryLabels = 4;
constexpr TaskSchedule kLibraryTotalsSchedule{.interval = 500ms, .cpu_budget = 0.001};

}  // namespace

void NativeAllocationTracker::check_growth(const SharedHistory& shared_history, const v1::MemoryAccount& breakdown,
                                           const v1::Limit& limit) {
  // Avoids copying the history in a small JVM.
  const bool is_below_min_growth =
      breakdown.malloc_in_use_bytes() + breakdown.unexplained_bytes() < kCompilerArenaBytes;
  if (mode_ == NativeMode::kOff || (is_below_min_growth && !is_active())) return;
  const History history = shared_history.copy_history();
  const Growth growth = classify_native_growth(history, breakdown, limit);
  const std::lock_guard lock(mutex_);
  policy_.record_growth(growth, history.now());
}

void NativeAllocationTracker::update_sampler(JNIEnv* jni) {
  const std::lock_guard lock(mutex_);
  run_feature(Feature::kNativeSampling, [&] { apply_mode_locked(jni); });
}

v1::SamplingResponse NativeAllocationTracker::set_mode(JNIEnv* jni, NativeMode mode) {
  const std::lock_guard lock(mutex_);
  mode_ = mode;
  v1::SamplingResponse response;
  try {
    apply_mode_locked(jni);
  } catch (const std::exception& error) {
    response.set_reason(error.what());
  }
  response.set_on(is_active());
  return response;
}

void NativeAllocationTracker::apply_mode_locked(JNIEnv* jni) {
  if (mode_ == NativeMode::kOn || (mode_ == NativeMode::kAuto && policy_.should_sample())) {
    sampler_.start(jni);
    sampler_.sweep_samples(jni);
    if (MonotonicClock::now() >= next_publish_time_) publish_library_totals_locked();
  } else if (is_active()) {
    sampler_.stop();
    next_publish_time_ = {};
    const std::lock_guard lock(totals_mutex_);
    bytes_by_library_.Clear();
  }
}

void NativeAllocationTracker::publish_library_totals_locked() {
  const ThreadCpuTime start_cpu_time = ThreadCpuClock::now();
  const SampleSet samples = sampler_.read_samples();
  std::map<std::string, int64_t> bytes_by_library;
  for (const v1::AllocationSite& site : samples.sites) {
    // A library that is extracted from a jar has a random number in its name, which would give each run new series.
    if (site.live_bytes() > 0)
      bytes_by_library[site.library().empty() ? "other" : normalize_name(site.library())] += site.live_bytes();
  }
  NamedCounts totals = select_largest_counts(bytes_by_library, kMaxLibraryLabels);
  if (totals.empty()) add_count(totals, "other", 0);
  next_publish_time_ =
      MonotonicClock::now() + kLibraryTotalsSchedule.compute_interval(ThreadCpuClock::now() - start_cpu_time);
  const std::lock_guard lock(totals_mutex_);
  bytes_by_library_ = std::move(totals);
}

std::optional<NativeAllocations> NativeAllocationTracker::read_allocations() const {
  if (!is_active()) return std::nullopt;
  NativeAllocations allocations{.samples = sampler_.read_samples(), .start_time = sampler_.get_statistics().start_time};
  allocations.samples.end_time =
      std::max(allocations.samples.end_time, allocations.start_time);  // Before the first sweep
  return allocations;
}

v1::AllocationProfile NativeAllocationTracker::build_profile() const {
  v1::AllocationProfile profile;
  profile.set_interval_bytes(NativeSampler::kMeanIntervalBytes);
  if (auto allocations = read_allocations()) {
    for (v1::AllocationSite& site : allocations->samples.sites) *profile.add_sites() = std::move(site);
  }
  return profile;
}

void NativeAllocationTracker::add_measures(v1::Measures& measures) const {
  if (!is_active()) return;
  measures.mutable_triage()->set_native_sampling(true);
  add_count(*measures.mutable_dropped_events(), "native_sampling", sampler_.get_statistics().dropped_sample_count);
  const std::lock_guard lock(totals_mutex_);
  *measures.mutable_native_bytes_by_library() = bytes_by_library_;
}

}  // namespace jvmwatch
