#pragma once

#include "analysis/history/intervals.h"
#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch {

// Extends `report`, which is from the remaining events, to the whole period of `intervals`, which are not empty.
// Percentiles, survivor ages and evacuation failures cannot be extended, and still describe only those events.
void extend_gc_report(v1::GcReport& report, IntervalSpan intervals, const v1::Period& downsampled_period);

}  // namespace jvmwatch
