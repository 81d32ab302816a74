#pragma once

#include <sys/types.h>

#include "base/time.h"

namespace jvmwatch {

// Prints a diagnostic if the agent in process `pid` expects a snapshot to pause the application for over 1 s. Throws
// only JvmTimeoutError.
void announce_long_pause(pid_t pid, bool use_dump, Duration timeout);

}  // namespace jvmwatch
