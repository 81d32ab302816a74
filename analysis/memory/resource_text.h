#pragma once

#include <string>

#include "jvmwatch/v1/report.pb.h"

// Formatting that the diagnosers and the report renderers share.
namespace jvmwatch {

std::string format_amount(v1::Resource resource, double amount);  // "412 MiB", "1,204 threads"

// "3.1 MiB/min for 2 h 10 min"
std::string format_growth(v1::Resource resource, const v1::Trend& trend);

}  // namespace jvmwatch
