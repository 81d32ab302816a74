#include "analysis/memory/series.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace jvmwatch {

void Series::add_upper_bound(MutatorTime time, int64_t value) {
  constexpr size_t kMaxPoints = 256;
  if (!points_.empty()) time = std::max(time, points_.back().time);
  for (auto point = points_.rbegin(); point != points_.rend() && point->value > value; ++point) point->value = value;
  while (points_.size() >= 2 && points_[points_.size() - 2].value == value) points_.pop_back();
  points_.push_back({time, value});
  if (points_.size() < kMaxPoints) return;
  // Drops the point whose neighbors are closest relative to their age, so that every time scale keeps some resolution.
  const auto compute_relative_gap = [&](size_t i) {
    return 1.0 * (points_[i + 1].time - points_[i - 1].time) / (time - points_[i - 1].time + 1ns);
  };
  const size_t index = std::ranges::min(std::views::iota(1uz, points_.size() - 1), {}, compute_relative_gap);
  points_.erase(points_.begin() + index);
}

void Series::record_variation(MutatorTime time, int64_t value) {
  constexpr size_t kMaxPeaks = 128;
  constexpr double kAveragedPointCount = 32;
  mean_drop_ += (std::max<int64_t>(0, previous_value_ - value) - mean_drop_) / kAveragedPointCount;
  previous_value_ = value;
  daily_minima_.add_value(time, value);
  const auto get_index = [&] -> size_t { return std::max(time.time_since_epoch(), 0ns) / peak_interval_; };
  for (; get_index() >= kMaxPeaks; peak_interval_ *= 2) {
    const size_t count = (peaks_.size() + 1) / 2;
    peaks_.resize(2 * count);
    for (size_t i = 0; i < count; ++i) peaks_[i] = std::max(peaks_[2 * i], peaks_[2 * i + 1]);
    peaks_.resize(count);
  }
  peaks_.resize(std::max(peaks_.size(), get_index() + 1));
  peaks_[get_index()] = std::max(peaks_[get_index()], value);
}

Series Series::copy_with_last_point(MutatorTime time, int64_t value) const {
  Series series = *this;
  while (!series.points_.empty() && series.points_.back().time > time) series.points_.pop_back();
  series.add_upper_bound(time, value);
  return series;
}

int64_t Series::interpolate_value(MutatorTime time) const {
  const auto next = std::ranges::upper_bound(points_, time, {}, &Point::time);
  if (next == points_.end()) return get_last_value();
  if (next == points_.begin()) return next->value;
  const Point& previous = *std::prev(next);
  return previous.value + std::llround(1.0 * (time - previous.time) / (next->time - previous.time) *
                                       static_cast<double>(next->value - previous.value));
}

int64_t Series::compute_increase(Duration duration) const {
  return points_.empty() ? 0 : get_last_value() - interpolate_value(points_.back().time - duration);
}

std::vector<WeightedSample> Series::compute_steps() const {
  // The value between two points is unknown, so an increase is interpolated linearly.
  const int steps_per_point = points_.size() < 64 ? 6 : 1;
  std::vector<WeightedSample> steps;
  for (size_t index = 1; index < points_.size(); ++index) {
    const Point &previous = points_[index - 1], &point = points_[index];
    for (int i = 1; i <= steps_per_point && point.value > previous.value; ++i) {
      steps.push_back({.allocation_time = previous.time + (point.time - previous.time) / steps_per_point * i,
                       .weight = static_cast<double>(point.value - previous.value) / steps_per_point});
    }
  }
  return steps;
}

v1::Trend Series::compute_trend() const {
  if (points_.empty()) return {};
  v1::Trend trend = fit_trend(compute_steps(), points_.back().time, kDeviationPerMeanDrop * mean_drop_);
  trend.clear_samples();
  return trend;
}

bool Series::is_within_earlier_peaks(const v1::Trend& trend) const {
  if (points_.empty()) return false;
  const Duration start = std::max((points_.back().time - get_duration(trend)).time_since_epoch(), 0ns);
  const auto earlier_peaks = std::span(peaks_).first(std::min<size_t>(peaks_.size(), start / peak_interval_));
  const auto is_as_high = [&](int64_t peak) { return peak >= (1 - kPeakTolerance) * get_last_value(); };
  const auto first = std::ranges::find_if(earlier_peaks, is_as_high);
  const auto last = std::ranges::find_last_if(earlier_peaks, is_as_high).begin();
  // One spike stays near its peak for less time than it takes to rise.
  return (last - first) * peak_interval_ >= get_duration(trend);
}

bool Series::has_plateaued() const {
  constexpr double kPlateauFraction = 0.9;
  if (points_.empty()) return false;
  const Duration run_duration = points_.back().time - points_.front().time;
  return run_duration >= kMinTrendDuration &&
         interpolate_value(points_.front().time + run_duration / 2) >= kPlateauFraction * get_last_value();
}

}  // namespace jvmwatch
