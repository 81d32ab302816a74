#pragma once

#include "agent/hotspot/jvm.h"
#include "agent/options/options.h"

namespace jvmwatch {

// The caller sets the start time.
v1::Run describe_run(const Jvm& jvm, JNIEnv* jni, const Options& options);

// Whether this JVM is one of the JDK's own tools, or only prints its version, and got the agent from an environment
// variable that was meant for an application.
bool is_jdk_tool_with_inherited_agent(const Jvm& jvm);

}  // namespace jvmwatch
