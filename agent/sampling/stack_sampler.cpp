#include "agent/sampling/stack_sampler.h"

#include <stdexcept>

#include "agent/events/class_monitor.h"

namespace jvmwatch {
namespace {

constexpr int kFirstJdkThatFreesMethodIds = 26;
constexpr size_t kMaxCachedStacks = 4096;

thread_local bool is_thread_capturing = false;

struct CaptureScope {
  CaptureScope() { is_thread_capturing = true; }
  CaptureScope(const CaptureScope&) = delete;
  ~CaptureScope() { is_thread_capturing = false; }
};

}  // namespace

void StackSampler::prepare_backtrace_reader(JNIEnv* jni) {
  if (jvm_.version >= kFirstJdkThatFreesMethodIds || ClassMonitor::get_unloaded_count() == 0) return;
  if (backtrace_reader_ != nullptr || !heap_pools_.can_allocate()) return;
  try {
    const LocalFrame frame(jni);
    backtrace_reader_ = new BacktraceReader(jvm_, jni);
  } catch (const std::runtime_error&) {
    return;  // The next call retries. Meanwhile, capture_stack() counts the stacks that it omits
  }
}

bool StackSampler::should_use_backtraces() const {
  return jvm_.version < kFirstJdkThatFreesMethodIds && ClassMonitor::get_unloaded_count() >= kMaxUnloadedClasses;
}

bool StackSampler::is_capturing() { return is_thread_capturing; }

StackTable::StackPointer StackSampler::capture_stack(JNIEnv* jni) {
  if (!should_use_backtraces()) return capture_with_method_ids(jni);
  const BacktraceReader* reader = backtrace_reader_;
  if (reader != nullptr && heap_pools_.can_allocate() && jni->ExceptionCheck() == JNI_FALSE) {
    const CaptureScope scope;
    if (const auto frames = reader->read_frames(jni, resolver_.get_origins()); !frames.empty())
      return intern_stack(frames);
  }
  if (remaining_frame_count_ <= 0) {
    ++incomplete_count_;
    return intern_stack({});
  }
  // Each new jmethodID misses the resolver's cache.
  const int64_t previous_miss_count = resolver_.get_miss_count();
  StackTable::StackPointer stack = capture_with_method_ids(jni);
  remaining_frame_count_ -= resolver_.get_miss_count() - previous_miss_count;
  return stack;
}

StackTable::StackPointer StackSampler::capture_with_method_ids(JNIEnv* jni) {
  const CurrentStack current(jvm_);
  const uint64_t id_hash = hash_frames(current.get_frames(), "") + resolver_.get_origins().get_version();
  std::unique_lock lock(mutex_);
  if (const auto found = stacks_by_id_hash_.find(id_hash); found != stacks_by_id_hash_.end()) {
    if (auto stack = found->second.lock()) return stack;
  }
  lock.unlock();
  const std::vector<PackedFrame> frames = resolver_.resolve_packed_frames(jni, current.get_frames());
  StackTable::StackPointer stack = intern_stack(frames);
  if (stack->get_frame_count() < frames.size()) return stack;
  lock.lock();
  if (stacks_by_id_hash_.size() >= kMaxCachedStacks) stacks_by_id_hash_.clear();
  stacks_by_id_hash_[id_hash] = stack;
  return stack;
}

StackTable::StackPointer StackSampler::intern_stack(std::span<const PackedFrame> frames) {
  StackTable::StackPointer stack = table_.intern_stack(frames);
  if (stack->get_frame_count() < frames.size()) ++incomplete_count_;
  return stack;
}

}  // namespace jvmwatch
