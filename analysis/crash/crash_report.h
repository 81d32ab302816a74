#pragma once

#include <vector>

#include "analysis/crash/crash_log.h"

namespace jvmwatch {

// Explains the newest of `logs`, which must not be empty, and lists the others in its notes.
v1::Report explain_crashes(std::vector<CrashLog> logs);

}  // namespace jvmwatch
