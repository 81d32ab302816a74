#pragma once

#include <string>

#include "base/time_range.h"
#include "storage/history/run_reader.h"

namespace jvmwatch {

// "contains no events since ...", with the period that the run at `path` does cover.
std::string describe_empty_selection(const std::string& path, const RunReader& reader, const TimeRange& range);

}  // namespace jvmwatch
