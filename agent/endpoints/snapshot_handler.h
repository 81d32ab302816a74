#pragma once

#include "agent/endpoints/control_server.h"
#include "agent/hotspot/jvm.h"
#include "agent/options/options.h"

namespace jvmwatch {

// Serves `jvmwatch heap`. Call once, on a Java thread, in the live phase.
void add_snapshot_handler(ControlServer& server, const Jvm& jvm, JNIEnv* jni, SnapshotMode mode);

}  // namespace jvmwatch
