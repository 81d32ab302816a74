#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/flags.pb.h"

namespace jvmwatch {

std::string format_flag_report(const v1::FlagReport& report, Style style);

}  // namespace jvmwatch
