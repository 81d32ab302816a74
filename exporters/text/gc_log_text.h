#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/gc.pb.h"

// The parts of a GC report that only logs have.
namespace jvmwatch {

std::string format_log_heading(const v1::GcReport& report, Style style);
std::string format_cpu_times(const v1::GcCpuTimes& times);
std::string format_safepoints(const v1::SafepointStatistics& safepoints);
std::string format_total_and_maximum(const v1::PhaseStatistics& statistics);

// The phases, the runs, the notes and the unrecognized lines. Empty for a recording.
std::string format_log_details(const v1::GcReport& report, Style style);

}  // namespace jvmwatch
