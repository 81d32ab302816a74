#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/gc.pb.h"
#include "jvmwatch/v1/history.pb.h"

namespace jvmwatch {

// "2027-01-07 03:12:44 UTC to 2027-02-06 03:12:44 UTC", and any step of the wall clock in between.
std::string format_period(const v1::Period& period);
std::string format_period(const v1::GcReport& report);

// States which figures of `report` are from the downsampled history.
std::string format_downsampling(const v1::GcReport& report);

// The usage of each resource at the start and the end of the period. Empty if there is no history.
std::string format_usage_history(const v1::HistorySummary& history, Style style);

}  // namespace jvmwatch
