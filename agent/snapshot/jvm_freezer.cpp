#include "agent/snapshot/jvm_freezer.h"

#include <algorithm>

#include "agent/hotspot/thread_fields.h"
#include "agent/jvm/jni_support.h"
#include "base/units.h"
#include "os/cgroup.h"
#include "os/task_status.h"

namespace jvmwatch {
namespace {

// FollowReferences waits until no virtual thread is mounting or unmounting, which the failing thread itself may be.
bool is_on_carrier_thread(const Jvm& jvm, JNIEnv* jni) {
  if (!jvm.has_virtual_threads()) return false;
  jthread thread = get_current_thread(jvm.jvmti);
  if (thread == nullptr) return false;
  const std::string name = get_class_name(jvm.jvmti, jni->GetObjectClass(thread));
  return name == "java.lang.VirtualThread" || name == "jdk.internal.misc.CarrierThread";
}

// From JDK 16 on, a heap walk first allocates about 5 KiB for every Java frame. A kill for that memory would change the
// exit status. The stacks are not counted, because that would take another safepoint.
bool has_memory_for_escape_barrier(const Jvm& jvm) {
  constexpr int64_t kBytesPerThread = kMiB;  // 200 frames
  const int64_t thread_count = read_task_status("/proc/self").value_or(TaskStatus()).thread_count;
  return jvm.version < 16 || read_memory_headroom().available_bytes > thread_count * kBytesPerThread;
}

}  // namespace

JvmFreezer::JvmFreezer(const Jvm& jvm, std::function<void()> hold_safepoint)
    : jvm_(jvm), heap_(find_reserved_heap(jvm.structs)), hold_safepoint_(std::move(hold_safepoint)) {
  const jvmtiCapabilities capabilities{.can_tag_objects = 1};
  check_jvmti(jvm.jvmti->AddCapabilities(&capabilities), "AddCapabilities");
}

void JvmFreezer::request_safepoint(JNIEnv* jni) {
  const jvmtiHeapCallbacks callbacks{
      .heap_iteration_callback = [](jlong, jlong, jlong*, jint, void* self) -> jint {
        static_cast<JvmFreezer*>(self)->freeze();
        return JVMTI_VISIT_ABORT;
      },
      .heap_reference_callback = [](jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong, jlong,
                                    jlong size, jlong* tag, jlong*, jint, void* self) -> jint {
        auto& freezer = *static_cast<JvmFreezer*>(self);
        if (freezer.record_root(kind, info, size, tag)) return 0;
        freezer.freeze();
        return JVMTI_VISIT_ABORT;
      }};
  if (!has_memory_for_escape_barrier(jvm_)) {
    check_jvmti(jvm_.jvmti->ForceGarbageCollection(), "ForceGarbageCollection");  // See on_pause_finish
  } else if (is_on_carrier_thread(jvm_, jni)) {
    check_jvmti(jvm_.jvmti->IterateThroughHeap(0, nullptr, &callbacks, this), "IterateThroughHeap");
  } else {
    check_jvmti(jvm_.jvmti->FollowReferences(0, nullptr, nullptr, &callbacks, this), "FollowReferences");
  }
}

// Returns false at the first class root. The JVM reports threads and their stacks, then global references, then
// classes.
bool JvmFreezer::record_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong size,
                             const jlong* tag) noexcept {
  mark_stopping();
  const bool is_after_threads = !roots_.empty() && roots_.back().kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL;
  jmethodID method = nullptr;
  if (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL) {
    method = info->stack_local.method;
  } else if (kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL) {
    method = info->jni_local.method;
  } else if (kind == JVMTI_HEAP_REFERENCE_OTHER && !is_after_threads) {
    kind = JVMTI_HEAP_REFERENCE_THREAD;  // A mounted virtual thread
  } else if (kind != JVMTI_HEAP_REFERENCE_THREAD && kind != JVMTI_HEAP_REFERENCE_JNI_GLOBAL) {
    return false;
  }
  // Tags can be resolved only outside the safepoint. HotSpot keeps the object's address and size just before the tag.
  const auto object = static_cast<uintptr_t>(tag[-2]);
  const bool is_layout_expected = tag[-1] == size && object >= heap_.start && object < heap_.end;
  try {
    if (is_layout_expected) roots_.push_back({kind, object, method});
    if (is_layout_expected) return true;
  } catch (const std::bad_alloc&) {
    roots_ = {};
  }
  roots_.clear();
  return false;
}

void JvmFreezer::freeze() {
  is_armed_ = false;
  {
    const std::lock_guard lock(mutex_);
    is_frozen_ = true;
    frozen_.notify_all();
  }
  hold_safepoint_();
}

bool JvmFreezer::wait_until_frozen(MonotonicTime stop_deadline, MonotonicTime deadline) {
  std::unique_lock lock(mutex_);
  const auto is_frozen = [&] { return is_frozen_; };
  return frozen_.wait_until(lock, stop_deadline, is_frozen) ||
         (is_stopping_ && frozen_.wait_until(lock, deadline, is_frozen));
}

void suspend_application_threads(const Jvm& jvm, JNIEnv* jni) {
  jvmtiCapabilities capabilities{.can_suspend = 1};
  capabilities.can_support_virtual_threads = jvm.has_virtual_threads() ? 1 : 0;
  check_jvmti(jvm.jvmti->AddCapabilities(&capabilities), "AddCapabilities(can_suspend)");
  const LocalFrame frame(jni);
  jthread self = get_current_thread(jvm.jvmti);
  if (jvm.has_virtual_threads()) {
    check_jvmti(jvm.jvmti->SuspendAllVirtualThreads(jni->IsVirtualThread(self) == JNI_TRUE ? 1 : 0, &self),
                "SuspendAllVirtualThreads");
  }
  // A thread may start another before it is suspended.
  for (bool has_suspended_any = true; has_suspended_any;) {
    std::vector<jthread> threads;
    for (const auto all = get_platform_threads(jvm.jvmti, jni); jthread thread : all.get_items()) {
      if (!jni->IsSameObject(thread, self) && !get_thread_name(jni, thread).starts_with("jvmwatch-"))
        threads.push_back(thread);
    }
    std::vector<jvmtiError> results(threads.size());
    check_jvmti(jvm.jvmti->SuspendThreadList(static_cast<jint>(threads.size()), threads.data(), results.data()),
                "SuspendThreadList");
    has_suspended_any = std::ranges::contains(results, JVMTI_ERROR_NONE);
  }
}

}  // namespace jvmwatch
