#pragma once

#include <optional>

#include "analysis/memory/sample_set.h"
#include "analysis/memory/thresholds.h"
#include "jvmwatch/v1/report.pb.h"

// Growth detection. Every duration here is mutator time: it excludes GC pauses.
namespace jvmwatch {

// Finds the longest window ending at `now` in which the total weight of `samples` rose steadily, by more than the
// sampling error and `noise`, a standard deviation. It has no fixed time scale, so it detects leaks of seconds and of
// weeks equally. If most of that window is linear, returns that part; otherwise the trend is slowing.
v1::Trend fit_trend(SampleSpan samples, MutatorTime now, double noise = 0);

// Returns a trend if `samples` were still accumulating when memory ran out at `now`. In a fill of a second or less,
// scheduling and JIT compilation make the rate too uneven for fit_trend.
std::optional<v1::Trend> fit_fill_trend(SampleSpan samples, MutatorTime now, bool is_failure_site);

v1::Trend make_growing_trend(double growth, Duration duration);
v1::Trend make_stable_trend(Duration duration);

inline bool is_growing(const v1::Trend& trend) { return trend.shape() == v1::Trend::GROWING; }
inline Duration get_duration(const v1::Trend& trend) { return from_nanos(trend.duration_nanos()); }

}  // namespace jvmwatch
