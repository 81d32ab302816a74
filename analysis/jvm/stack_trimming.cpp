#include "analysis/jvm/stack_trimming.h"

#include <algorithm>

namespace jvmwatch {

std::vector<KeptFrame> select_frames(size_t frame_count, const std::function<bool(size_t)>& is_application,
                                     size_t max_count, size_t pinned_index) {
  std::vector<bool> is_kept(frame_count);
  size_t kept_count = 0;
  const auto keep_range = [&](size_t first, size_t end) {
    for (size_t i = first; i < std::min(end, frame_count) && kept_count < max_count; ++i) {
      kept_count += is_kept[i] ? 0 : 1;
      is_kept[i] = true;
    }
  };
  if (frame_count > max_count) {
    std::vector<size_t> application_indexes;
    for (size_t i = 0; i < frame_count; ++i) {
      if (is_application(i)) application_indexes.push_back(i);
    }
    keep_range(pinned_index, pinned_index + 1);
    if (!application_indexes.empty()) {
      keep_range(application_indexes.front(), application_indexes.front() + 1);
      keep_range(application_indexes.back(), application_indexes.back() + 1);
    }
    keep_range(0, max_count * 3 / 8);
    keep_range(frame_count - max_count / 16, frame_count);
    for (const size_t index : application_indexes) keep_range(index == 0 ? 0 : index - 1, index + 1);
  }
  keep_range(0, frame_count);

  std::vector<KeptFrame> kept;
  kept.reserve(kept_count);
  for (size_t i = 0; i < frame_count; ++i) {
    if (is_kept[i]) {
      kept.push_back({i, 0});
    } else if (!kept.empty()) {
      ++kept.back().omitted_callers;
    }
  }
  return kept;
}

int trim_stack(Frames& frames, size_t max_count, size_t pinned_index) {
  const auto is_application = [&](size_t index) { return get_origin(frames[index]) == v1::CLASS_ORIGIN_APPLICATION; };
  Frames trimmed;
  int new_pinned_index = 0;
  for (const auto [index, omitted_callers] : select_frames(frames.size(), is_application, max_count, pinned_index)) {
    if (index == pinned_index) new_pinned_index = trimmed.size();
    int total = omitted_callers;
    for (size_t i = index; i <= index + omitted_callers; ++i) total += frames[i].omitted_callers();
    v1::StackFrame& frame = *trimmed.Add() = frames[index];
    frame.set_omitted_callers(total);
  }
  frames = std::move(trimmed);
  return new_pinned_index;
}

}  // namespace jvmwatch
