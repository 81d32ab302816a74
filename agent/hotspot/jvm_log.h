#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// From JDK 11, HotSpot logs "Posting Resource Exhausted event" at level error, by default on stdout, whenever it posts
// ResourceExhausted. Turns off the `jvmti` tag set on each output that has it at level warning or error. An output with
// a more detailed level is left unchanged, because the user selected it. Logs a failure instead of throwing.
void silence_resource_exhausted_log(const Jvm& jvm, JNIEnv* jni);

// Returns the VM.log commands for that. `log_list` is the output of `VM.log list`.
std::vector<std::string> build_log_silencing_commands(std::string_view log_list);

}  // namespace jvmwatch
