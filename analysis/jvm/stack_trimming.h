#pragma once

#include <functional>

#include "analysis/jvm/stacks.h"

namespace jvmwatch {

constexpr size_t kMaxStackFrames = 64;

struct KeptFrame {
  size_t index;
  int omitted_callers;
};

// Selects up to `max_count` of `frame_count` frames, innermost first. In order of priority: `pinned_index`, the
// innermost application frame, the innermost and outermost few, the other application frames with their callees, and
// further inner frames. Calls `is_application` only if frames must be dropped.
std::vector<KeptFrame> select_frames(size_t frame_count, const std::function<bool(size_t)>& is_application,
                                     size_t max_count = kMaxStackFrames, size_t pinned_index = 0);

// Applies select_frames(). Returns the new index of the frame at `pinned_index`.
int trim_stack(Frames& frames, size_t max_count = kMaxStackFrames, size_t pinned_index = 0);

}  // namespace jvmwatch
