#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

enum class ReportLength { kShort, kFull };

// kShort has at most 29 lines, or 14 if the report found no problem, so that the caller can add one. Control characters
// in names are escaped.
std::string format_report(const v1::Report& report, ReportLength length, Style style = {});

}  // namespace jvmwatch
