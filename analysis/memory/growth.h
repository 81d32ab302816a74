#pragma once

#include "analysis/memory/series.h"

// Decides, for any resource of a running JVM, whether growth is a leak or may still be warm-up.
namespace jvmwatch {

struct GrowthContext {
  double limit = 0;  // 0 if unknown
  double occupancy = 0;
  double min_growth = 0;      // Less is insignificant
  bool is_unbounded = false;  // The structure that grows has no bound of its own
};

struct Growth {
  enum class Kind { kNone, kWarmUp, kLeak };

  bool is_leak() const { return kind == Kind::kLeak; }
  bool is_long_term() const { return is_leak() && get_duration(trend) >= kLongTermDuration; }

  Kind kind = Kind::kNone;
  v1::Trend trend;
};

// A filling cache or pool grows as a leak does. It is a leak only if the growth is linear and has no bound, has reached
// kCriticalOccupancy, or has outlasted any expiry. `recent_trend` describes `series` or its fastest-growing part.
Growth classify_growth(const Series& series, const v1::Trend& recent_trend, const GrowthContext& context);

// The GrowthContext::min_growth of a resource that is measured in bytes.
double compute_min_growth_bytes(double used_bytes, double limit_bytes);

}  // namespace jvmwatch
