#include "analysis/memory/growth.h"

#include <algorithm>

namespace jvmwatch {
namespace {

bool is_recent_leak(const v1::Trend& trend, double used, const GrowthContext& context) {
  if (trend.slowing()) return false;
  const bool is_approaching_limit =
      context.occupancy >= (context.is_unbounded ? kWarningOccupancy : kCriticalOccupancy) &&
      trend.growth() >= kMinGrowthOfHeadroom * (1 - context.occupancy) * context.limit;
  if (is_approaching_limit || !context.is_unbounded) return is_approaching_limit;
  const bool is_large = context.limit > 0 && trend.growth() >= kUnboundedLeakFraction * context.limit;
  return (get_duration(trend) >= kExpiryDuration && trend.growth() >= kMinGrowthOfUsage * used) ||
         (is_large && get_duration(trend) >= kSustainedDuration);
}

}  // namespace

Growth classify_growth(const Series& series, const v1::Trend& recent_trend, const GrowthContext& context) {
  const bool is_significant = is_growing(recent_trend) && recent_trend.growth() >= context.min_growth &&
                              get_duration(recent_trend) >= kMinTrendDuration;
  const bool is_new =
      is_significant && (context.occupancy >= kFullOccupancy || !series.is_within_earlier_peaks(recent_trend));
  if (is_new && is_recent_leak(recent_trend, series.get_last_value(), context))
    return {Growth::Kind::kLeak, recent_trend};
  const auto long_term_trend = series.compute_long_term_trend();
  const double min_long_term_growth = std::max(context.min_growth, kMinGrowthOfUsage * series.get_last_value());
  if (long_term_trend && long_term_trend->growth() >= min_long_term_growth) {
    return {Growth::Kind::kLeak, *long_term_trend};
  }
  const bool is_warm_up = is_new || (is_significant && context.is_unbounded);
  return {is_warm_up ? Growth::Kind::kWarmUp : Growth::Kind::kNone, recent_trend};
}

double compute_min_growth_bytes(double used_bytes, double limit_bytes) {
  const double min_bytes = std::max(kMinGrowthBytes, kMinGrowthOfUsage * used_bytes);
  if (limit_bytes == 0) return min_bytes;
  // In a small limit, kMinGrowthBytes could be all of the free space.
  return std::min(
      {min_bytes, std::max(kMinGrowthBytes, kMinGrowthOfLimit * limit_bytes), kUnboundedLeakFraction * limit_bytes});
}

}  // namespace jvmwatch
