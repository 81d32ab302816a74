#include "analysis/memory/trend.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace jvmwatch {
namespace {

// The net change of weight in each of 12 equal buckets of the interval (end - length, end].
struct Window {
  Window(SampleSpan samples, MutatorTime end, Duration window_length, double noise) : length(window_length) {
    const MutatorTime start = end - length;
    const double buckets_per_nano = static_cast<double>(buckets.size()) / to_nanos(length);
    const auto get_bucket = [&](MutatorTime time) -> double& {
      return buckets[std::min<size_t>(buckets.size() - 1, to_nanos(time - start) * buckets_per_nano)];
    };
    double variance = noise * noise;
    for (const WeightedSample& sample : samples) {
      const bool was_allocated = sample.allocation_time > start && sample.allocation_time <= end;
      const bool was_freed = sample.free_time > start && sample.free_time <= end;
      if (was_allocated) get_bucket(sample.allocation_time) += sample.weight;
      if (was_freed) get_bucket(sample.free_time) -= sample.weight;
      if (was_allocated != was_freed) variance += sample.variance;
      if (was_allocated && !was_freed) {
        ++new_sample_count;
        max_weight = std::max(max_weight, sample.weight);
      }
    }
    deviation = std::sqrt(variance);
  }

  double sum_third(size_t index) const {
    return buckets[4 * index] + buckets[4 * index + 1] + buckets[4 * index + 2] + buckets[4 * index + 3];
  }

  double sum_growth() const { return sum_third(0) + sum_third(1) + sum_third(2); }

  bool is_rising_steadily() const {
    const double growth = sum_growth();
    if (growth <= kMinGrowthDeviations * deviation) return false;
    const auto has_fraction = [&](size_t third_index, double fraction) {
      return sum_third(third_index) > std::max(0.0, fraction * growth - deviation / 2);
    };
    // A bulk load at the start of the window is not part of the growth that follows it.
    const bool has_initial_step = buckets[0] > kMinGrowthPerThird * growth + max_weight + deviation / 2;
    return has_fraction(0, kMinGrowthPerThird) && has_fraction(1, kMinGrowthPerThird) &&
           has_fraction(2, kMinGrowthInLastThird) && !has_initial_step;
  }

  // Positive if the last third has too little growth for a linear trend.
  double compute_shortfall() const { return kMinLinearRateRatio * std::max(sum_third(0), sum_third(1)) - sum_third(2); }

  // One step may fall on either side of a third's boundary.
  bool is_slowing() const { return compute_shortfall() > max_weight + deviation; }

  v1::Trend make_trend() const {
    v1::Trend trend = make_growing_trend(sum_growth(), length);
    trend.set_samples(new_sample_count);
    trend.set_uncertainty(std::llround(deviation));
    trend.set_slowing(is_slowing());
    return trend;
  }

  Duration length;
  std::array<double, 12> buckets{};
  double deviation = 0;
  double max_weight = 0;
  int64_t new_sample_count = 0;  // Allocated in the window and live at its end
};

std::optional<v1::Trend> find_growth(SampleSpan samples, MutatorTime now, Duration max_length, double noise) {
  std::optional<v1::Trend> longest;
  for (Duration length = max_length; length > (longest ? get_duration(*longest) / 2 : 1ms); length = length / 5 * 4) {
    const Window window(samples, now, length, noise);
    if (window.new_sample_count < kMinWindowSamples) break;
    if (!window.is_rising_steadily()) continue;
    // Noise hides the curvature of a short window, so there it does not count in favor of a linear trend.
    if (longest ? window.compute_shortfall() <= 0 : !window.is_slowing()) return window.make_trend();
    if (!longest) longest = window.make_trend();
  }
  return longest;
}

MutatorTime find_first_allocation_time(SampleSpan samples) {
  return std::ranges::min(samples, {}, &WeightedSample::allocation_time).allocation_time;
}

}  // namespace

v1::Trend make_growing_trend(double growth, Duration duration) {
  v1::Trend trend;
  trend.set_shape(v1::Trend::GROWING);
  trend.set_growth(std::llround(growth));
  trend.set_duration_nanos(to_nanos(std::max<Duration>(duration, 1ms)));
  trend.set_growth_per_second(growth / to_seconds(get_duration(trend)));
  return trend;
}

v1::Trend make_stable_trend(Duration duration) {
  v1::Trend trend;
  trend.set_shape(v1::Trend::STABLE);
  trend.set_duration_nanos(to_nanos(std::max(duration, 0ns)));
  return trend;
}

v1::Trend fit_trend(SampleSpan samples, MutatorTime now, double noise) {
  v1::Trend trend;
  const auto live_count = std::ranges::count_if(samples, &WeightedSample::is_live);
  if (live_count == 0) return trend;
  const Duration max_age = now - find_first_allocation_time(samples);
  if (auto growth = find_growth(samples, now, max_age + 1ns, noise)) return *std::move(growth);
  const Duration idle_duration = now - compute_allocation_quantile(samples, 1 - 2 * kOutlierFraction);
  const bool has_turnover = live_count >= kMinTurnoverSamples && std::ssize(samples) >= 2 * live_count;
  if (has_turnover || idle_duration > max_age / 4 || live_count >= kMinStableSamples) {
    trend = make_stable_trend(has_turnover ? max_age : idle_duration);
  }
  trend.set_samples(live_count);
  return trend;
}

std::optional<v1::Trend> fit_fill_trend(SampleSpan samples, MutatorTime now, bool is_failure_site) {
  const MutatorTime start = compute_allocation_quantile(samples, kOutlierFraction);
  const MutatorTime end = compute_allocation_quantile(samples, 1 - kOutlierFraction);
  const Duration max_idle_duration = std::max(kMaxFillIdleDuration, (end - start) / 3) * (is_failure_site ? 4 : 1);
  const bool has_few_samples = std::ranges::count_if(samples, &WeightedSample::is_live) <= kMaxBufferSamples;
  const double weight = sum_live_weight(samples);
  if (!(is_failure_site && has_few_samples)) {
    if (now - end > max_idle_duration) return std::nullopt;
    const MutatorTime median = compute_allocation_quantile(samples, 0.5);
    if (compute_net_growth_since(samples, median - 1ns) < kMinTurnoverFraction * weight) return std::nullopt;
  }
  return make_growing_trend(weight, now - (has_few_samples ? find_first_allocation_time(samples) : start));
}

}  // namespace jvmwatch
