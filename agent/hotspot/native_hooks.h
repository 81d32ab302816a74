#pragma once

#include <functional>

#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// Two occurrences for which JVMTI has no cheap event, intercepted by wrapping the JDK's native methods as they are
// bound. That works only if the agent is loaded at start-up.
struct NativeHooks {
  std::function<void(JNIEnv*, jobject error)> on_out_of_memory_error;
  std::function<void(JNIEnv*, jthread)> on_thread_start;  // Called on the parent thread
};

// For the NativeMethodBind callback, in any phase.
void wrap_native_method(const Jvm& jvm, void* address, void** replacement);

// Until this is called the wrappers only forward. Call once, in the live phase.
void install_native_hooks(JNIEnv* jni, NativeHooks hooks);

}  // namespace jvmwatch
