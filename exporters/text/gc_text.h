#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch {

std::string format_gc_report(const v1::GcReport& report, Style style);

}  // namespace jvmwatch
