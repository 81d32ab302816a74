#pragma once

#include <string>

#include "agent/hotspot/jvm.h"

// Reads the fields of java.lang.Thread directly. The JVMTI functions cost more: GetThreadState searches
// the thread list, and GetThreadInfo can block every virtual thread for 10 ms.
namespace jvmwatch {

// Call once, before the other functions, while the Java heap has free space.
void find_thread_fields(const Jvm& jvm, JNIEnv* jni);

// Valid UTF-8. Empty for a thread that is still attaching.
std::string get_thread_name(JNIEnv* jni, jthread thread);

// A local reference to the object on which the thread is parked, or null.
jobject get_park_blocker(JNIEnv* jni, jthread thread);

// These two are for platform threads.
bool is_daemon_thread(JNIEnv* jni, jthread thread);
jint get_thread_status(JNIEnv* jni, jthread thread);  // JVMTI's state bits

}  // namespace jvmwatch
