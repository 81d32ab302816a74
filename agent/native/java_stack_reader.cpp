#include "agent/native/java_stack_reader.h"

#include <array>
#include <climits>
#include <functional>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "os/memory_probe.h"

namespace jvmwatch {
namespace {

bool is_unsafe_allocation(const MethodMetadata::Names& names) {
  return names.is_native && names.internal_class_name.ends_with("/misc/Unsafe") &&
         names.method.contains("allocateMemory");
}

}  // namespace

JavaStackReader::JavaStackReader(const Jvm& jvm, JNIEnv* jni)
    : classes_(jvm.structs, jvm.version),
      methods_(jvm, classes_),
      walker_(jvm, methods_),
      code_cache_(jvm),
      blob_name_offset_(jvm.structs.get_offset("CodeBlob::_name")),
      anchor_sp_offset_(jvm.structs.get_offset("JavaFrameAnchor::_last_Java_sp")),
      anchor_fp_offset_(jvm.structs.get_offset("JavaFrameAnchor::_last_Java_fp")),
      anchor_pc_offset_(jvm.structs.get_offset("JavaFrameAnchor::_last_Java_pc")),
      state_offset_(jvm.structs.get_offset("JavaThread::_thread_state")),
      anchor_offset_(jvm.structs.get_offset("JavaThread::_anchor")),
      stack_end_offset_(jvm.structs.get_offset("JavaThread::_stack_base|Thread::_stack_base")),
      vm_state_(jvm.structs.get_constant("_thread_in_vm")),
      native_state_(jvm.structs.get_constant("_thread_in_native")),
      java_state_(jvm.structs.get_constant("_thread_in_Java")),
      jni_functions_(jni->functions) {
  const uintptr_t thread = CurrentJavaThread(jvm, jni).get_address();
  jni_offset_ = reinterpret_cast<uintptr_t>(jni) - thread;
  // GetEnv reads a thread_local, which may call malloc. HotSpot keeps the same pointer in a pthread key.
  while (reinterpret_cast<uintptr_t>(pthread_getspecific(thread_key_)) != thread) {
    if (++thread_key_ == PTHREAD_KEYS_MAX) throw_error("no pthread key holds the current JavaThread");
  }
}

// Returns 0 on other threads. HotSpot's other thread types are smaller, and have no JNIEnv.
uintptr_t JavaStackReader::find_java_thread() const {
  const auto thread = reinterpret_cast<uintptr_t>(pthread_getspecific(thread_key_));
  const bool has_jni = thread != 0 && is_readable(thread + jni_offset_) &&
                       read_volatile<uintptr_t>(thread + jni_offset_) == reinterpret_cast<uintptr_t>(jni_functions_);
  return has_jni ? thread : 0;
}

// Returns false at the end of the stack.
bool JavaStackReader::add_frame(BytecodeLocation location, bool is_in_vm, CapturedStack& stack) {
  const MethodMetadata::Names names = methods_.read_names(location.method);
  if (is_in_vm && stack.java_frame_count == 0 && !is_unsafe_allocation(names)) return false;
  // The remaining frames belong to the carrier of a virtual thread.
  if (names.is_native && names.method == "enterSpecial") return false;
  if (stack.java_frame_count < CapturedStack::kMaxJavaFrames) {
    if (const auto id = names_.intern_names(names)) {
      const auto line = static_cast<uint16_t>(methods_.find_line_number(location));
      stack.java_frames[stack.java_frame_count++] = {.method_id = *id, .line = line};
      return true;
    }
    ++incomplete_count_;
  }
  stack.has_more_java_frames = true;
  return false;
}

bool JavaStackReader::is_downcall_stub(uintptr_t pc) const {
  const uintptr_t blob = code_cache_.find_blob(pc);
  return blob != 0 && std::string_view(read_memory<const char*>(blob + blob_name_offset_)) == "nep_invoker_blob";
}

// HotSpot itself walks the stack of a thread in native state at any time. In other states, it may be rewriting frames.
void JavaStackReader::read_frames(const UnwindRegisters& outermost, CapturedStack& stack) {
  const uintptr_t thread = find_java_thread();
  if (thread == 0) return;
  const auto state = read_volatile<int32_t>(thread + state_offset_);
  if (state == native_state_ || state == vm_state_) {
    walk_stack(thread, thread + anchor_offset_, state == vm_state_, stack);
  } else if (state == java_state_ && is_downcall_stub(outermost.pc)) {
    // A critical foreign-function call changes no state and sets no anchor.
    std::array<uintptr_t, 8> anchor{};
    for (const auto& [offset, value] :
         {std::pair(anchor_sp_offset_, outermost.sp), std::pair(anchor_fp_offset_, outermost.fp),
          std::pair(anchor_pc_offset_, outermost.pc)}) {
      anchor[offset / sizeof(uintptr_t) % anchor.size()] = value;
    }
    walk_stack(thread, reinterpret_cast<uintptr_t>(anchor.data()), false, stack);
  }
}

void JavaStackReader::walk_stack(uintptr_t thread, uintptr_t anchor, bool is_in_vm, CapturedStack& stack) {
  bool should_continue = true;
  const auto visit_scope = [&](BytecodeLocation location) {
    should_continue = add_frame(location, is_in_vm, stack);
    return should_continue;
  };
  const auto visit_frame = [&](const StackWalker::RawFrame& frame) {
    using enum CodeCache::BlobKind;
    if (is_in_vm && stack.java_frame_count == 0 && frame.kind != kInterpreter && frame.kind != kNativeWrapper) {
      return false;
    }
    walker_.visit_scopes(frame, std::cref(visit_scope));  // A std::function of a reference does not allocate
    return should_continue;
  };
  walker_.visit_frames(anchor, read_memory<uintptr_t>(thread + stack_end_offset_), std::cref(visit_frame));
}

v1::StackFrame JavaStackReader::describe_frame(CompactJavaFrame frame) const {
  return MethodMetadata::make_frame(names_.get_names(frame.method_id), frame.line);
}

}  // namespace jvmwatch
