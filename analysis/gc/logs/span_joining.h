#pragma once

#include <vector>

#include "analysis/gc/logs/log_span.h"

namespace jvmwatch::gc_logs {

// Consumes the spans of `logs`, which may be in any order, and returns one for each JVM run, oldest first. Runs without
// wall-clock times keep the order in which their ends were read.
std::vector<LogSpan> join_spans(ParsedLogs& logs);

}  // namespace jvmwatch::gc_logs
