#pragma once

#include <string>

#include "exporters/text/stat_view.h"
#include "exporters/text/style.h"
#include "jvmwatch/v1/jvms.pb.h"

namespace jvmwatch {

// Columns have fixed widths, so that streamed rows align. An unknown value is "-".
std::string format_stat_header(StatView view, Style style);
std::string format_stat_row(const v1::JvmStatistics& statistics, StatView view);

}  // namespace jvmwatch
