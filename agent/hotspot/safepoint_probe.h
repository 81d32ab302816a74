#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>

#include "agent/hotspot/java_threads.h"
#include "os/condition_variable.h"

namespace jvmwatch {

// Before JDK 13, a safepoint that has seen a thread inside the JVM waits for that thread to call back. A thread that
// uses enter_native_state() never does: that safepoint stalls, and the thread's next JNI call crashes the JVM. The
// probe detects this with a JNI call on a thread of its own, which returns only if no safepoint is stalled.
class SafepointProbe {
 public:
  static bool is_required(const Jvm& jvm) { return jvm.version < 13; }

  // Starts the probe's thread, so the object must never be destroyed.
  SafepointProbe(const Jvm& jvm, const CurrentJavaThread& current_thread);

  // Call once, after enter_native_state(). Returns false if a safepoint is stalled and has stopped all Java threads.
  // `is_collecting` excludes a long collection, which looks the same.
  bool wait_until_jvm_is_enterable(const std::function<bool()>& is_collecting);

 private:
  void run_probe(JNIEnv* jni, const std::stop_token& stop_token);
  bool are_java_threads_stopped() const;

  const Jvm& jvm_;
  const CurrentJavaThread& current_thread_;
  std::atomic<uintptr_t> probe_thread_ = 0;
  std::atomic<bool> has_entered_jvm_ = false;

  std::mutex mutex_;  // Leaf lock
  ConditionVariable probe_requested_;
  bool is_requested_ = false;
};

}  // namespace jvmwatch
