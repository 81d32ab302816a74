#pragma once

#include <string>
#include <vector>

#include "agent/hotspot/heap_layout.h"
#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// Accesses the calling thread's JavaThread structure without entering the JVM.
class CurrentJavaThread {
 public:
  // Call on a platform thread. Throws if VMStructs lacks the thread state.
  CurrentJavaThread(const Jvm& jvm, JNIEnv* jni);

  uintptr_t get_address() const;  // 0 if the calling thread is not a Java thread

  // For a thread that the JVM has called out on and that never returns to it. Marks it as running native code, so that
  // safepoints do not wait for it and it may call JVMTI. Returns null if it is not in a state where that is safe.
  JNIEnv* enter_native_state() const;

  // Makes every later safepoint wait for the calling thread, so that no collection can start.
  void block_safepoints() const;

  // `address` is any JavaThread. A thread that is in native code is neither blocked nor running.
  bool is_blocked(uintptr_t address) const { return read_state(address) == blocked_state_; }
  bool is_running(uintptr_t address) const;

 private:
  int32_t read_state(uintptr_t address) const { return read_volatile<int32_t>(address + state_offset_); }

  JavaVM* vm_;
  size_t jni_offset_, state_offset_;
  int32_t new_state_, vm_state_, native_state_, blocked_state_;
};

// The addresses of all JavaThreads. Safe only during a safepoint.
std::vector<uintptr_t> list_java_threads(const VmStructs& structs);

// Reads HotSpot's list of JavaThreads and their java.lang.Thread objects. Safe only at a safepoint.
class JavaThreadList {
 public:
  struct Thread {
    uintptr_t address;
    uintptr_t object;          // 0 while the thread is attaching
    uintptr_t mounted_object;  // The mounted virtual thread, or `object`
    uintptr_t anchor;          // The JavaFrameAnchor of its last Java frame
    uintptr_t stack_end;
  };

  // Throws if a required VMStructs entry is missing.
  JavaThreadList(const Jvm& jvm, const HeapLayout& layout);

  std::vector<Thread> read_threads() const;

  // `object` is a java.lang.Thread.
  std::string read_name(uintptr_t object) const;
  jint read_status(uintptr_t object) const;  // JVMTI's state bits, for a platform thread

  // The address of the field in the topmost class that declares `name`, or 0. `name` must outlive this object.
  uintptr_t find_field(uintptr_t object, std::string_view name) const;
  uintptr_t read_reference_field(uintptr_t object, std::string_view name) const;
  std::string read_string(uintptr_t string, size_t max_bytes) const;

 private:
  const VmStructs& structs_;
  const HeapLayout& layout_;
  const bool is_object_handle_;
  const size_t object_offset_, anchor_offset_, stack_end_offset_;
  const std::optional<size_t> mounted_offset_;
  mutable std::map<std::pair<uintptr_t, std::string_view>, uint32_t> field_offsets_;  // By Klass and name
};

}  // namespace jvmwatch
