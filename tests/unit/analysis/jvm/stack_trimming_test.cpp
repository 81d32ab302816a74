#include "analysis/jvm/stack_trimming.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

// Each frame's line is its index.
Frames make_library_stack(int frame_count, std::initializer_list<int> application_indexes) {
  Frames frames;
  for (int index = 0; index < frame_count; ++index) {
    frames.Add()->set_line(index);
    frames[index].set_origin(std::ranges::contains(application_indexes, index) ? v1::CLASS_ORIGIN_APPLICATION
                                                                               : v1::CLASS_ORIGIN_LIBRARY);
  }
  return frames;
}

void expect_consistent_omissions(const Frames& frames, int original_count) {
  int next_index = 0;
  for (const v1::StackFrame& frame : frames) {
    EXPECT_EQ(frame.line(), next_index);
    next_index += 1 + frame.omitted_callers();
  }
  EXPECT_EQ(next_index, original_count);
}

TEST(StackTrimming, KeepsApplicationFramesCalleesPinnedFrameAndBothEnds) {
  Frames frames = make_library_stack(300, {150, 200, 250});
  const int pinned_index = trim_stack(frames, kMaxStackFrames, 120);
  EXPECT_EQ(frames.size(), kMaxStackFrames);
  EXPECT_EQ(frames[pinned_index].line(), 120);
  for (const int line : {0, 149, 150, 199, 200, 250, 299}) {
    EXPECT_TRUE(std::ranges::contains(frames, line, &v1::StackFrame::line)) << line;
  }
  expect_consistent_omissions(frames, 300);
}

TEST(StackTrimming, KeepsApplicationFrameAndCountsWhenTrimmedAgain) {
  Frames frames = make_library_stack(300, {150});
  trim_stack(frames);
  trim_stack(frames, 8);
  EXPECT_EQ(frames.size(), 8);
  EXPECT_EQ(find_application_frame(frames)->line(), 150);
  expect_consistent_omissions(frames, 300);
}

}  // namespace
}  // namespace jvmwatch
