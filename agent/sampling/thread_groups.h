#pragma once

#include "agent/sampling/frame_resolver.h"

namespace jvmwatch {

// Groups the platform threads that run Java code by name pattern and stack, largest group first.
// Needs no Java heap, and one safepoint that reads at most 1,012 stacks. With over 512 threads, the count for each name
// pattern is exact, and its division among stacks is estimated from a sample.
std::vector<v1::ThreadFamily> read_thread_groups(const Jvm& jvm, JNIEnv* jni, FrameResolver& resolver);

}  // namespace jvmwatch
