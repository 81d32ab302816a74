#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/jvm.h"
#include "os/condition_variable.h"

namespace jvmwatch {

// A GC root as JVMTI reported it at the safepoint that froze the JVM.
struct ReportedRoot {
  jvmtiHeapReferenceKind kind;
  uintptr_t object;
  jmethodID method;
};

// Stops the application of a JVM that is about to terminate, by holding the VM thread in the next safepoint.
//
// That is a heap walk if it starts first, which also lists the roots. With several failing threads a collection
// usually comes first; waiting for the walk would let the application run between collections, for many seconds.
class JvmFreezer {
 public:
  // `hold_safepoint` runs once, on the VM thread. The application resumes if it returns.
  JvmFreezer(const Jvm& jvm, std::function<void()> hold_safepoint);

  // From now on, the next collection freezes the JVM.
  void arm() { is_armed_ = true; }

  // After arm(), on a Java thread in native state. Returns only if JVMTI fails.
  void request_safepoint(JNIEnv* jni);

  // On the VM thread at a safepoint. They take no lock unless the JVM is to be frozen.
  void on_pause_start() { mark_stopping(); }
  void on_pause_finish() {
    if (is_armed_) freeze();
  }
  void freeze();
  bool is_stopping() const { return is_stopping_; }  // A collection or heap walk has begun since arm()

  // Returns false at `stop_deadline` if the application is still running, and otherwise at `deadline`.
  bool wait_until_frozen(MonotonicTime stop_deadline, MonotonicTime deadline);

  // Requires a frozen JVM. Empty unless a heap walk froze it. Each thread precedes the roots on its stack.
  const std::vector<ReportedRoot>& get_roots() const { return roots_; }

 private:
  void mark_stopping() {
    if (is_armed_) is_stopping_ = true;
  }
  bool record_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong size,
                   const jlong* tag) noexcept;

  const Jvm& jvm_;
  const AddressRange heap_;
  const std::function<void()> hold_safepoint_;
  std::atomic<bool> is_armed_ = false, is_stopping_ = false;
  std::vector<ReportedRoot> roots_;

  std::mutex mutex_;  // Leaf lock
  ConditionVariable frozen_;
  bool is_frozen_ = false;
};

// Suspends all Java threads except the caller and the agent's, for a heap that can be read only through JVMTI or a
// dump. Throws if another agent holds the capability.
void suspend_application_threads(const Jvm& jvm, JNIEnv* jni);

}  // namespace jvmwatch
