#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/jvms.pb.h"

namespace jvmwatch {

std::string format_jvm_list(const v1::JvmList& list, Style style);

}  // namespace jvmwatch
