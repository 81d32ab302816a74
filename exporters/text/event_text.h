#pragma once

#include <string>

#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

// Returns one line in GC log style, with control characters escaped and no trailing newline.
std::string format_event(const v1::Event& event);

}  // namespace jvmwatch
