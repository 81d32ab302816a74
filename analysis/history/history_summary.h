#pragma once

#include "analysis/history/intervals.h"
#include "jvmwatch/v1/history.pb.h"
#include "jvmwatch/v1/timeline.pb.h"

// In each function, `intervals` cover a whole period and are not empty, and `downsampled_period` is its first part,
// whose events have been deleted.
namespace jvmwatch {

v1::HistorySummary summarize_history(IntervalSpan intervals, const v1::Period& downsampled_period);

// Inserts the points of `downsampled_period` before those of `timeline`, which are from the remaining events.
void extend_timeline(google::protobuf::RepeatedPtrField<v1::TimelinePoint>& timeline, IntervalSpan intervals,
                     const v1::Period& downsampled_period);

}  // namespace jvmwatch
