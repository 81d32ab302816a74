#pragma once

#include "analysis/gc/logs/log_span.h"
#include "base/time_range.h"
#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch::gc_logs {

struct LogSelection {
  size_t run_number = 0;  // From 1. Zero selects the last run, and all others that are comparable with it
  TimeRange time_range;
};

// Consumes `logs`, which must have a span. Throws if `selection` is empty or needs times that the logs lack.
v1::GcReport build_log_report(ParsedLogs& logs, const LogSelection& selection);

}  // namespace jvmwatch::gc_logs
