#pragma once

#include <atomic>

#include "agent/hotspot/heap_pools.h"
#include "agent/sampling/backtrace_reader.h"
#include "agent/sampling/stack_table.h"
#include "base/units.h"

namespace jvmwatch {

// Captures and interns the stacks of samples, within a lifetime bound on the memory that this leaks inside the JVM.
//
// GetStackTrace creates a jmethodID for each frame. Before JDK 26, HotSpot never frees these, nor the 128-byte block
// that holds the first 8 of a class loader. So once kMaxUnloadedClasses classes have been unloaded, stacks come from
// BacktraceReader, and GetStackTrace is used only on a full heap, for kReservedFrameCount more frames.
// Thread-safe. Its mutex is a leaf lock, and is never held across a call into the JVM.
class StackSampler {
 public:
  static constexpr int64_t kMaxUnloadedClasses = 10'000;
  static constexpr int64_t kReservedFrameCount = 16'384;
  static constexpr size_t kMaxTableBytes = 8 * kMiB;

  StackSampler(const Jvm& jvm, const HeapPools& heap_pools, FrameResolver& resolver)
      : jvm_(jvm), heap_pools_(heap_pools), resolver_(resolver) {}

  // Call periodically on an agent thread, one at a time.
  void prepare_backtrace_reader(JNIEnv* jni);

  // Returns the calling thread's stack. Never returns null.
  StackTable::StackPointer capture_stack(JNIEnv* jni);

  bool should_use_backtraces() const;

  // True inside capture_stack(), whose own allocations the JVM may sample.
  static bool is_capturing();

  // The number of captured stacks that were truncated or omitted to stay within a bound.
  int64_t get_incomplete_count() const { return incomplete_count_; }

 private:
  StackTable::StackPointer capture_with_method_ids(JNIEnv* jni);
  StackTable::StackPointer intern_stack(std::span<const PackedFrame> frames);

  const Jvm& jvm_;
  const HeapPools& heap_pools_;
  FrameResolver& resolver_;
  StackTable table_{kMaxTableBytes};
  std::atomic<const BacktraceReader*> backtrace_reader_ = nullptr;
  std::atomic<int64_t> remaining_frame_count_ = kReservedFrameCount;
  std::atomic<int64_t> incomplete_count_ = 0;
  std::mutex mutex_;
  std::unordered_map<uint64_t, std::weak_ptr<const StackTable::Stack>> stacks_by_id_hash_;
};

}  // namespace jvmwatch
