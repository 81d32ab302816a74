#pragma once

#include <cstdint>
#include <vector>

#include "analysis/memory/daily_minima.h"

namespace jvmwatch {

// An amount, such as the heap usage, since its first observation and in bounded memory. A later, lower value caps the
// earlier ones, so what has been released does not count as growth. Only the statistics of variation retain it.
class Series {
 public:
  void add_point(MutatorTime time, int64_t value) {
    add_upper_bound(time, value);
    record_variation(time, value);
  }

  // The two halves of add_point, for an amount whose readings may include garbage.
  void add_upper_bound(MutatorTime time, int64_t value);
  void record_variation(MutatorTime time, int64_t value);

  // Returns a copy truncated at `time`, with `value` as its last point.
  Series copy_with_last_point(MutatorTime time, int64_t value) const;

  // The increases between consecutive points, as samples.
  std::vector<WeightedSample> compute_steps() const;
  v1::Trend compute_trend() const;

  std::optional<v1::Trend> compute_long_term_trend() const { return daily_minima_.compute_trend(get_last_value()); }

  // Whether the amount had repeatedly been as high as it is now before `trend` began, as in a daily cycle.
  bool is_within_earlier_peaks(const v1::Trend& trend) const;

  // Whether it reached 90% of its last value in the first half of a run of at least kMinTrendDuration.
  bool has_plateaued() const;

  // The increase in the period of length `duration` that ends at the last point.
  int64_t compute_increase(Duration duration) const;

  bool empty() const { return points_.empty(); }
  int64_t get_last_value() const { return points_.empty() ? 0 : points_.back().value; }

 private:
  struct Point {
    MutatorTime time;
    int64_t value = 0;
  };

  int64_t interpolate_value(MutatorTime time) const;

  std::vector<Point> points_;   // Values are non-decreasing
  std::vector<int64_t> peaks_;  // The maximum in each interval of `peak_interval_` since time 0
  Duration peak_interval_ = 1s;
  DailyMinima daily_minima_;
  int64_t previous_value_ = 0;
  double mean_drop_ = 0;  // An exponential moving average, in which a rise counts as 0
};

}  // namespace jvmwatch
