#pragma once

#include <jvmti.h>

#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

// `status` is a combination of JVMTI_THREAD_STATE_* bits.
inline v1::ThreadState to_thread_state(jint status) {
  if ((status & JVMTI_THREAD_STATE_RUNNABLE) != 0) return v1::THREAD_STATE_RUNNABLE;
  if ((status & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) != 0) return v1::THREAD_STATE_BLOCKED;
  if ((status & JVMTI_THREAD_STATE_WAITING_INDEFINITELY) != 0) return v1::THREAD_STATE_WAITING;
  if ((status & JVMTI_THREAD_STATE_WAITING_WITH_TIMEOUT) != 0) return v1::THREAD_STATE_TIMED_WAITING;
  return (status & JVMTI_THREAD_STATE_TERMINATED) != 0 ? v1::THREAD_STATE_TERMINATED : v1::THREAD_STATE_NEW;
}

}  // namespace jvmwatch
