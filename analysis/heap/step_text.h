#pragma once

#include <string>

#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// Omits the target class: "static com.acme.Sessions.byToken", "thread \"main\"". Not escaped.
std::string format_step(const v1::PathStep& step);

}  // namespace jvmwatch
