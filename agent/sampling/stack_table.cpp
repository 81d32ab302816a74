#include "agent/sampling/stack_table.h"

#include <algorithm>

namespace jvmwatch {
namespace {

// The constants cover the hash table node, the shared_ptr control block and malloc's headers.
size_t compute_frame_bytes(const PackedFrame& frame) { return 160 + frame->capacity(); }
size_t compute_stack_bytes(size_t frame_count) { return 160 + frame_count * sizeof(void*); }

std::vector<PackedFrame> truncate_stack(std::span<const PackedFrame> packed) {
  Frames frames;
  for (const PackedFrame& frame : packed) frames.Add()->ParseFromString(*frame);
  trim_stack(frames, StackTable::kTruncatedFrameCount);
  std::vector<PackedFrame> truncated;
  for (const v1::StackFrame& frame : frames)
    truncated.push_back(std::make_shared<const std::string>(frame.SerializeAsString()));
  return truncated;
}

}  // namespace

void StackTable::Stack::append_frames(Frames& frames) const {
  for (const FrameEntry* entry : frames_) frames.Add()->ParseFromString(*entry->frame);
}

StackTable::StackPointer StackTable::intern_stack(std::span<const PackedFrame> frames) {
  if (frames.empty()) return empty_stack_;
  if (auto stack = try_intern_stack(frames, max_bytes_ / 4 * 3)) return stack;
  if (auto stack = try_intern_stack(truncate_stack(frames), max_bytes_)) {
    return stack;
  }
  return empty_stack_;
}

StackTable::StackPointer StackTable::try_intern_stack(std::span<const PackedFrame> frames, size_t max_used_bytes) {
  uint64_t hash = 0;
  for (const PackedFrame& frame : frames) hash = hash * 31 + std::hash<std::string>()(*frame);
  // Created before the lock and so destroyed after it, because the deleter takes the mutex.
  const std::shared_ptr<Stack> stack(new Stack, [this](const Stack* released) {
    release_stack(*released);
    delete released;
  });
  stack->hash_ = hash;
  stack->frames_.reserve(frames.size());
  const std::lock_guard lock(mutex_);
  if (const auto found = stacks_.find(hash); found != stacks_.end()) {
    if (auto existing = found->second.lock()) return existing;
  }
  size_t required_bytes = compute_stack_bytes(frames.size());
  for (const PackedFrame& frame : frames) required_bytes += frames_.contains(*frame) ? 0 : compute_frame_bytes(frame);
  if (used_bytes_ + required_bytes > max_used_bytes) return nullptr;
  for (const PackedFrame& frame : frames) {
    FrameEntry& entry = frames_.try_emplace(*frame, FrameEntry{frame}).first->second;
    if (entry.reference_count++ == 0) used_bytes_ += compute_frame_bytes(frame);
    // Charged with each frame, so that release_stack() is exact even if try_emplace throws.
    used_bytes_ += stack->frames_.empty() ? compute_stack_bytes(1) : sizeof(void*);
    stack->frames_.push_back(&entry);
  }
  stacks_[hash] = stack;
  return stack;
}

void StackTable::release_stack(const Stack& stack) {
  if (stack.frames_.empty()) return;
  const std::lock_guard lock(mutex_);
  // Another thread may already have interned an equal stack.
  if (const auto found = stacks_.find(stack.hash_); found != stacks_.end() && found->second.expired()) {
    stacks_.erase(found);
  }
  used_bytes_ -= compute_stack_bytes(stack.frames_.size());
  for (FrameEntry* entry : stack.frames_) {
    if (--entry->reference_count > 0) continue;
    used_bytes_ -= compute_frame_bytes(entry->frame);
    frames_.erase(frames_.find(*entry->frame));
  }
}

size_t StackTable::get_used_bytes() const {
  const std::lock_guard lock(mutex_);
  return used_bytes_;
}

}  // namespace jvmwatch
