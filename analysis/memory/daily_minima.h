#pragma once

#include <optional>
#include <vector>

#include "analysis/memory/trend.h"

namespace jvmwatch {

// The minimum of an amount on each recent day, which excludes its daily cycle.
class DailyMinima {
 public:
  void add_value(MutatorTime time, int64_t value);

  // Finds the longest period, of at least kLongTermDuration, in which the minimum rose on most days. It uses the median
  // of the changes, so weekends and the steps of deployments neither create a trend nor hide one. Returns nullopt if
  // the rise has stopped, or if `current_value` shows that it has been released.
  std::optional<v1::Trend> compute_trend(int64_t current_value) const;

 private:
  std::vector<int64_t> minima_;  // The last is that of the incomplete day `day_index_`
  int64_t day_index_ = 0;
};

}  // namespace jvmwatch
