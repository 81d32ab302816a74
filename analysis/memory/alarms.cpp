#include "analysis/memory/alarms.h"

#include <algorithm>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

constexpr Duration kMinBackoff = 4s, kMaxBackoff = 30min;

double get_min_warning_occupancy(const v1::Trend& trend) {
  return get_duration(trend) >= kLongTermDuration ? kLongTermWarningOccupancy : kWarningOccupancy;
}

}  // namespace

std::optional<ResourceState> compute_heap_state(const History& history, int64_t max_heap_bytes) {
  constexpr int64_t kMinCollectionCount = 3;
  const Series live_set = history.compute_live_set();
  if (live_set.empty()) return std::nullopt;
  ResourceState state{static_cast<double>(live_set.get_last_value()), history.compute_heap_capacity(max_heap_bytes)};
  state.growth = classify_growth(live_set, live_set.compute_trend(),
                                 {.limit = static_cast<double>(max_heap_bytes),
                                  .occupancy = state.get_occupancy(),
                                  .min_growth = compute_min_growth_bytes(state.used, max_heap_bytes)});
  const Duration duration = get_duration(state.growth.trend);
  const MutatorTime end_time = history.get_last_collection_time();
  // An idle JVM does not collect, so its series ends with stale growth.
  if (history.count_collections_since(end_time - duration) < kMinCollectionCount ||
      history.now() - end_time >= duration) {
    state.growth = {};
  }
  return state;
}

ResourceState compute_off_heap_state(const History& history, v1::Resource resource, const v1::Limit& limit) {
  return {static_cast<double>(limit.used()), static_cast<double>(limit.value()),
          ResourceTrend(history, resource, limit).classify_trend()};
}

bool is_heap_persistently_full(const GcPressure& pressure, int64_t max_heap_bytes) {
  return pressure.window >= kMinPressureWindow && pressure.pause_count >= kMinPressurePauseCount &&
         pressure.min_heap_bytes >= kMinThrashingOccupancy * max_heap_bytes;
}

bool is_thrashing(const GcPressure& pressure, int64_t max_heap_bytes, double gc_cores, double process_cores) {
  if (!is_heap_persistently_full(pressure, max_heap_bytes)) return false;
  const double occupancy = static_cast<double>(pressure.min_heap_bytes) / max_heap_bytes;
  const bool is_stalled =
      occupancy >= kStallOccupancy && gc_cores >= kMinStallCores && gc_cores >= kStallCpuFraction * process_cores;
  return is_stalled || pressure.pause_fraction >= (occupancy >= kCriticalOccupancy ? kFullHeapThrashingPauseFraction
                                                                                   : kThrashingPauseFraction);
}

bool LeakAlarm::should_diagnose(const ResourceState& state, MutatorTime now) {
  const bool has_growth = state.growth.kind != Growth::Kind::kNone;
  const double occupancy = state.get_occupancy();
  // A full resource cannot grow.
  const bool has_stopped = !has_growth && now > clear_time_ && occupancy < kFullOccupancy;
  if (is_raised_ && (has_stopped || occupancy < requested_occupancy_ - kRecoveryOccupancyDrop)) *this = {};
  if (!has_growth) return false;
  clear_time_ = now + std::min(to_duration(kClearDelayFraction * get_duration(state.growth.trend)), kExpiryDuration);
  if (state.growth.trend.slowing()) return false;
  const double thresholds[] = {get_min_warning_occupancy(state.growth.trend), kWarningOccupancy, kCriticalOccupancy,
                               kFullOccupancy};
  const int level = std::ranges::count_if(thresholds, [&](double threshold) { return occupancy >= threshold; });
  // The usage is an estimate, so a diagnosis may have found it just below a threshold.
  const bool has_advanced = level > requested_level_ || (verdict_ != v1::VERDICT_HEALTHY &&
                                                         occupancy >= requested_occupancy_ + kRetryOccupancyStep);
  if (level <= confirmed_level_ || (now < retry_time_ && !has_advanced)) return false;
  requested_level_ = level;
  requested_occupancy_ = occupancy;
  capacity_ = state.capacity;
  return true;
}

bool LeakAlarm::record_diagnosis(const v1::Report& report, MutatorTime now) {
  const Duration duration = get_duration(report.trend());
  const bool is_confirmed =
      report.has_heap() || duration >= get_resource_definition(report.resource()).min_unconfirmed_warning_duration;
  const bool is_warning = (report.verdict() == v1::VERDICT_LEAK || report.verdict() == v1::VERDICT_UNDERSIZED) &&
                          is_confirmed &&
                          report.limit().used() >= get_min_warning_occupancy(report.trend()) * capacity_;
  if (is_warning || is_raised_) confirmed_level_ = requested_level_;
  if (is_warning || !is_raised_) verdict_ = report.verdict();
  is_raised_ = is_raised_ || is_warning;
  backoff_ = is_warning ? Duration::zero() : std::clamp(2 * backoff_, kMinBackoff, kMaxBackoff);
  retry_time_ = now + std::max(backoff_, to_duration(kRetryDelayFraction * duration));
  return is_warning;
}

}  // namespace jvmwatch
