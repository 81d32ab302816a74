#pragma once

#include <vector>

#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch {

// Returns findings in descending severity, each with its supporting figures; none for a healthy JVM.
std::vector<v1::Finding> find_gc_problems(const v1::GcReport& report);

}  // namespace jvmwatch
