#include "agent/metrics/safepoint_metrics.h"

namespace jvmwatch {
namespace {

constexpr Duration kMinBlockedDuration = 200ms;

}  // namespace

SafepointMetrics::SafepointMetrics(const PerfCounters& counters, int jdk_version, MonotonicTime vm_init_time)
    : count_(make_counter_gauge(counters, "sun.rt.safepoints")),
      stopped_nanos_(make_counter_gauge(counters, "sun.rt.safepointTime")),
      sync_nanos_(make_counter_gauge(counters, "sun.rt.safepointSyncTime")),
      running_nanos_(make_counter_gauge(counters, "sun.rt.applicationTime")),
      is_sync_time_included_(jdk_version < 13),
      vm_init_time_(vm_init_time) {}

void SafepointMetrics::on_jvm_enter() { jvm_enter_time_ = MonotonicClock::now(); }

void SafepointMetrics::on_jvm_leave() {
  jvm_enter_time_ = MonotonicTime();
  if (count_) count_at_jvm_leave_ = count_();
}

void SafepointMetrics::collect(v1::Measures& measures, MonotonicTime now) {
  if (!count_ || !stopped_nanos_ || !sync_nanos_ || !running_nanos_) return;
  v1::Safepoints& totals = *measures.mutable_sample()->mutable_safepoints();
  totals.set_count(count_());
  totals.set_sync_nanos(sync_nanos_());
  const Duration stopped_time = from_nanos(stopped_nanos_());
  totals.set_nanos(to_nanos(stopped_time) + (is_sync_time_included_ ? 0 : totals.sync_nanos()));
  const bool is_new = std::exchange(last_count_, totals.count()) != totals.count();
  is_in_progress_ = std::exchange(last_stopped_time_, stopped_time) == stopped_time && (is_in_progress_ || is_new);
  // Running time is added when a safepoint starts, so until it ends, the sum of both times is its start time.
  if (is_new) last_start_time_ = vm_init_time_ + from_nanos(running_nanos_() + totals.nanos());

  const MonotonicTime enter_time = jvm_enter_time_;
  const bool is_poller_blocked =
      enter_time != MonotonicTime() && now - enter_time > kMinBlockedDuration && totals.count() > count_at_jvm_leave_;
  const Duration current_pause = from_nanos(measures.gc_pause_in_progress_nanos());
  const bool is_stopped = is_in_progress_ || is_poller_blocked || current_pause > 0ns;
  measures.set_safepoint_in_progress_nanos(is_stopped ? to_nanos(std::max(now - last_start_time_, current_pause)) : 0);
}

}  // namespace jvmwatch
