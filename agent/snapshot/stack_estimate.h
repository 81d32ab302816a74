#pragma once

#include "agent/hotspot/jvm.h"
#include "agent/snapshot/pause_model.h"

namespace jvmwatch {

// Extrapolates from the stacks of at most 32 platform threads, which it reads in one short safepoint.
StackTotals estimate_stack_totals(const Jvm& jvm, JNIEnv* jni);

}  // namespace jvmwatch
