#pragma once

#include <string>
#include <vector>

#include "base/time_range.h"
#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch {

// Whether `target` is a process id, a directory or a segment of a recording, and so not a GC log.
bool is_recording_target(const std::string& target);

// The path "-" means stdin. `run_number` counts from 1; zero selects all comparable runs.
v1::GcReport analyze_gc_logs(std::vector<std::string> paths, size_t run_number, const TimeRange& range);

}  // namespace jvmwatch
