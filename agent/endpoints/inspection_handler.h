#pragma once

#include "agent/endpoints/control_server.h"
#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// Lets `stat`, `threads` and `flags` work on a JVM that has no perf data file or has the attach mechanism disabled.
void add_inspection_handlers(ControlServer& server, const Jvm& jvm);

}  // namespace jvmwatch
