#pragma once

#include <functional>
#include <stop_token>

#include "agent/jvm/jvm_interface.h"
#include "agent/runtime/feature.h"

namespace jvmwatch {

// Starts a native thread and attaches it as a daemon in the system thread group, which hides it from applications that
// join their own threads. The first call must come from a Java thread.
//
// `body` must return promptly once its shutdown token is stopped: HotSpot's exit waits 300 ms for Java threads that
// block in native code. After that the thread blocks inside the JVM.
void start_java_thread(const JvmInterface& jvm, Feature feature,
                       std::function<void(JNIEnv*, const std::stop_token&)> body);

// As start_java_thread(), but the thread detaches and ends when `body` returns. Attaching fails on a full heap.
void start_temporary_java_thread(const JvmInterface& jvm, Feature feature, std::function<void(JNIEnv*)> body);

// Calls Object.wait() forever. Detaching would run Java code, which can fail on a full heap.
void block_inside_jvm(const JvmInterface& jvm, JNIEnv* jni);

}  // namespace jvmwatch
