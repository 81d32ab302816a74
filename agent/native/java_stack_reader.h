#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "agent/hotspot/stack_walker.h"
#include "agent/native/method_name_table.h"
#include "agent/native/native_sample.h"
#include "agent/native/native_unwinder.h"

namespace jvmwatch {

// Reads the calling thread's Java stack from memory, inside an allocator hook.
//
// A JVMTI or JNI call there could wait for a safepoint while the caller holds a lock that the VM thread needs, is
// forbidden in a JNI critical region, and corrupts a thread in VM state. This makes no such call, takes no lock and
// does not allocate. A frame on the thread's own stack keeps its code and its class alive, even during a collection.
class JavaStackReader {
 public:
  // Call on a platform thread. Throws if a required VMStructs entry is missing.
  JavaStackReader(const Jvm& jvm, JNIEnv* jni);

  // Adds frames only if the thread is in native code or inside Unsafe.allocateMemory. `outermost` is the last frame
  // that NativeUnwinder reached. Changes errno.
  void read_frames(const UnwindRegisters& outermost, CapturedStack& stack);

  v1::StackFrame describe_frame(CompactJavaFrame frame) const;

  int64_t get_incomplete_count() const { return incomplete_count_; }

 private:
  uintptr_t find_java_thread() const;
  bool is_downcall_stub(uintptr_t pc) const;
  void walk_stack(uintptr_t thread, uintptr_t anchor, bool is_in_vm, CapturedStack& stack);
  bool add_frame(BytecodeLocation location, bool is_in_vm, CapturedStack& stack);

  const ClassMetadata classes_;
  const MethodMetadata methods_;
  const StackWalker walker_;
  const CodeCache code_cache_;
  const size_t blob_name_offset_, anchor_sp_offset_, anchor_fp_offset_, anchor_pc_offset_;
  const size_t state_offset_, anchor_offset_, stack_end_offset_;
  const int32_t vm_state_, native_state_, java_state_;
  const void* const jni_functions_;
  size_t jni_offset_ = 0;
  pthread_key_t thread_key_ = 0;
  MethodNameTable names_;
  std::atomic<int64_t> incomplete_count_ = 0;
};

}  // namespace jvmwatch
