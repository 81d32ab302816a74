#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>

#include "agent/sampling/frame_resolver.h"

namespace jvmwatch {

// Interns frames and stacks by content, within a byte budget. Both are freed with their last reference, so the table
// must outlive its stacks. Thread-safe; its mutex is a leaf lock.
class StackTable {
  struct FrameEntry {
    PackedFrame frame;
    size_t reference_count = 0;
  };

 public:
  // The depth of a new stack while over 3/4 of the budget is in use.
  static constexpr size_t kTruncatedFrameCount = 8;

  // Immutable. Reading it takes no lock.
  class Stack {
   public:
    uint64_t get_hash() const { return hash_; }
    size_t get_frame_count() const { return frames_.size(); }
    void append_frames(Frames& frames) const;

   private:
    friend StackTable;

    uint64_t hash_ = 0;
    std::vector<FrameEntry*> frames_;
  };
  using StackPointer = std::shared_ptr<const Stack>;

  explicit StackTable(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Never returns null. A new stack that does not fit is truncated to kTruncatedFrameCount frames, or else to none.
  StackPointer intern_stack(std::span<const PackedFrame> frames);

  size_t get_used_bytes() const;

 private:
  StackPointer try_intern_stack(std::span<const PackedFrame> frames, size_t max_used_bytes);
  void release_stack(const Stack& stack);

  const size_t max_bytes_;
  const StackPointer empty_stack_ = std::make_shared<Stack>();
  mutable std::mutex mutex_;
  std::unordered_map<std::string_view, FrameEntry> frames_;  // Each key points into its entry's frame
  std::unordered_map<uint64_t, std::weak_ptr<const Stack>> stacks_;
  size_t used_bytes_ = 0;
};

}  // namespace jvmwatch
