#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/threads.pb.h"

namespace jvmwatch {

// Unless `show_all` is set, truncates long stacks and thread lists and prints the omitted count.
std::string format_thread_dump(const v1::ThreadDump& dump, bool show_all, Style style);

}  // namespace jvmwatch
