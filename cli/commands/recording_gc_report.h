#pragma once

#include <string>

#include "base/time_range.h"
#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch {

// Analyzes the events and the downsampled history of a process id or a path. Throws if `range` selects nothing.
v1::GcReport analyze_recording(const std::string& target, const TimeRange& range);

}  // namespace jvmwatch
