#include "agent/sampling/allocation_sampler.h"

#include <algorithm>
#include <cmath>

#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"
#include "analysis/gc/pools.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

constexpr int64_t kMinIntervalBytes = 64 * kKiB;
constexpr int64_t kJvmDefaultIntervalBytes = 512 * kKiB;
constexpr int64_t kBudgetDivisor = 300;     // Sampling may use 1/300 of one core
constexpr Duration kBudgetBurst = 3s;       // Burst size of the sampling CPU budget
constexpr Duration kJvmSampleCost = 1us;    // The allocation slow path and the event, which the callback cannot time
constexpr Duration kMaxSampleCost = 100us;  // A longer callback includes a GC pause or preemption
constexpr Duration kMaxBacktraceSampleCost = 500us;

}  // namespace

AllocationSampler::AllocationSampler(const Jvm& jvm, StackSampler& stacks, const MutatorClock& clock,
                                     std::optional<uint64_t> interval_bytes)
    : jvm_(jvm),
      stacks_(stacks),
      clock_(clock),
      is_adaptive_(interval_bytes.value_or(0) == 0),
      max_heap_bytes_(jvm.get_max_heap_bytes()),
      is_stop_the_world_(!is_concurrent(jvm.get_collector())),
      is_generational_zgc_(jvm.has_generational_zgc()),
      interval_bytes_(is_adaptive_ ? kMinIntervalBytes : *interval_bytes) {}

Result<> AllocationSampler::set_enabled(bool should_enable) {
  const auto report_unavailable = [](const char* reason) {
    get_feature_registry().mark_unavailable(Feature::kAllocationSampling, reason);
    return make_error("{}", reason);
  };
  if (jvm_.version < 11) return report_unavailable("it needs JDK 11");
  const jvmtiCapabilities capability{.can_generate_sampled_object_alloc_events = 1};
  if (!should_enable) {
    if (is_enabled_.exchange(false)) {
      check_jvmti(jvm_.jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, nullptr),
                  "SetEventNotificationMode(JVMTI_DISABLE, SampledObjectAlloc)");
      update_jvm_interval();
      check_jvmti(jvm_.jvmti->RelinquishCapabilities(&capability), "RelinquishCapabilities");
    }
    return make_error("it was disabled on request");
  }
  if (is_enabled_) return {};
  if (jvm_.jvmti->AddCapabilities(&capability) != JVMTI_ERROR_NONE) {
    return report_unavailable("another agent holds the JVMTI sampling capability");
  }
  jvm_.enable_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
  get_feature_registry().mark_recovered(Feature::kAllocationSampling);
  is_enabled_ = true;
  update_jvm_interval();
  return {};
}

// Does nothing if another thread has changed the interval since the caller read `expected_bytes`.
void AllocationSampler::change_interval(int64_t expected_bytes, int64_t new_bytes) {
  if (interval_bytes_.compare_exchange_strong(expected_bytes, new_bytes)) update_jvm_interval();
}

// Concurrent calls may reach the JVM in any order, so each repeats until the value that it set is still current.
void AllocationSampler::update_jvm_interval() {
  // The next agent to sample may rely on the default.
  const auto get_target_bytes = [this] { return is_enabled_ ? interval_bytes_.load() : kJvmDefaultIntervalBytes; };
  for (int64_t applied_bytes = 0; applied_bytes != get_target_bytes();) {
    applied_bytes = get_target_bytes();
    // Fails only after RelinquishCapabilities.
    std::ignore = jvm_.jvmti->SetHeapSamplingInterval(static_cast<jint>(applied_bytes));
  }
}

// Generational ZGC frees a weakly referenced object only in a major collection, so each tracked sample retains garbage.
double AllocationSampler::get_tracking_probability(double size_bytes) const {
  if (!is_generational_zgc_) return 1;
  return tracked_young_bytes_ + size_bytes > 0.01 * max_heap_bytes_ ? 0 : std::min(1.0, 4 * kKiB / size_bytes);
}

bool AllocationSampler::on_object_sampled(JNIEnv* jni, jobject object, jclass type, jlong size) {
  // The JVM chose the distance to this sample with the interval in effect at the thread's previous sample.
  thread_local int64_t previous_interval_bytes = 0;
  thread_local std::minstd_rand random(to_nanos(MonotonicClock::now()));
  const MonotonicTime start_time = MonotonicClock::now();
  const int64_t current_interval_bytes = interval_bytes_;
  const double interval_bytes = previous_interval_bytes != 0 ? previous_interval_bytes : current_interval_bytes;
  previous_interval_bytes = current_interval_bytes;
  if (StackSampler::is_capturing()) return false;
  const double size_bytes = size;
  const LiveSampleTable::Sample sample{.label = truncate_utf8(get_class_name(jvm_.jvmti, type), 256),
                                       .allocation_time = clock_.now(),
                                       .size = size_bytes,
                                       .weight = size_bytes / -std::expm1(-size_bytes / interval_bytes),
                                       .tracking_probability = get_tracking_probability(size_bytes)};
  const bool is_tracked =
      sample.tracking_probability == 1 || std::bernoulli_distribution(sample.tracking_probability)(random);
  if (is_tracked && is_generational_zgc_) tracked_young_bytes_ += size;
  const bool is_sweep_due = table_.add_sample(jni, is_tracked ? object : nullptr, stacks_.capture_stack(jni), sample);
  if (is_adaptive_) {
    const Duration max_cost = stacks_.should_use_backtraces() ? kMaxBacktraceSampleCost : kMaxSampleCost;
    charge_budget(start_time, std::min(MonotonicClock::now() - start_time, max_cost) + kJvmSampleCost);
  }
  return is_sweep_due;
}

void AllocationSampler::charge_budget(MonotonicTime now, Duration cost) {
  // A concurrent update may be lost, which only undercounts the cost slightly.
  budget_refill_time_ = std::max(budget_refill_time_.load(), now) + cost * kBudgetDivisor;
  const int64_t interval_bytes = interval_bytes_;
  // Even over budget, a full heap must hold enough samples to identify what filled it.
  const int64_t max_interval_bytes = std::clamp<int64_t>(max_heap_bytes_ / 16, 4 * kMiB, 64 * kMiB);
  if (budget_refill_time_.load() < now + kBudgetBurst || interval_bytes >= max_interval_bytes) return;
  budget_refill_time_ = now + kBudgetBurst / 4 * 3;
  change_interval(interval_bytes, 2 * interval_bytes);
}

void AllocationSampler::reduce_interval() {
  const int64_t interval_bytes = interval_bytes_;
  if (!is_adaptive_ || !is_enabled_ || interval_bytes == kMinIntervalBytes) return;
  if (budget_refill_time_.load() > MonotonicClock::now() + kBudgetBurst / 4) return;
  change_interval(interval_bytes, interval_bytes / 2);
}

void AllocationSampler::sweep_samples(JNIEnv* jni) {
  const MutatorTime last_pause_time = is_stop_the_world_ ? clock_.get_last_pause_time() : MutatorTime();
  const MutatorTime old_collection_time = old_collection_time_;
  const MutatorTime newest_freed_time = table_.sweep_samples(jni, clock_.now(), old_collection_time);
  collected_time_ = std::max({collected_time_.load(), last_pause_time, old_collection_time, newest_freed_time});
  if (is_generational_zgc_) tracked_young_bytes_ = table_.sum_sizes_allocated_after(collected_time_);
}

v1::AllocationProfile AllocationSampler::build_profile() const {
  v1::AllocationProfile profile;
  profile.set_interval_bytes(interval_bytes_);
  profile.set_start_unix_nanos(to_nanos(start_time_));
  table_.fill_profile(profile, collected_time_);
  return profile;
}

}  // namespace jvmwatch
