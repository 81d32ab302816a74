#pragma once

#include "agent/events/event_queue.h"
#include "agent/hotspot/jvm.h"
#include "agent/jvm/jni_support.h"

namespace jvmwatch {

// Enqueues start and end events of platform threads.
class ThreadMonitor {
 public:
  ThreadMonitor(const Jvm& jvm, EventQueue& queue) : jvm_(jvm), queue_(queue) {}

  // Enqueues the running threads and enables the callbacks. The JVM will send ThreadStart for `excluded_thread` later.
  void start(JNIEnv* jni, jthread excluded_thread);
  void on_thread_start(JNIEnv* jni, jthread thread);
  void on_thread_end(JNIEnv* jni, jthread thread);

 private:
  const Jvm& jvm_;
  EventQueue& queue_;
};

}  // namespace jvmwatch
