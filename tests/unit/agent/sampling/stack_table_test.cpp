#include "agent/sampling/stack_table.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

// 48 frames with consecutive line numbers.
std::vector<PackedFrame> make_frames(int first_line) {
  std::vector<PackedFrame> frames;
  for (int index = 0; index < 48; ++index) {
    v1::StackFrame frame;
    frame.set_class_name("com.example.Service");
    frame.set_line(first_line + index);
    frames.push_back(std::make_shared<const std::string>(frame.SerializeAsString()));
  }
  return frames;
}

TEST(StackTable, SharesEqualStacksAndFrames) {
  StackTable table(1 << 20);
  const auto first = table.intern_stack(make_frames(1));
  const size_t first_bytes = table.get_used_bytes();
  EXPECT_EQ(table.intern_stack(make_frames(1)), first);
  EXPECT_EQ(table.get_used_bytes(), first_bytes);
  const auto overlapping = table.intern_stack(make_frames(2));
  EXPECT_LT(table.get_used_bytes(), first_bytes + 1000);
  Frames frames;
  overlapping->append_frames(frames);
  ASSERT_EQ(frames.size(), 48);
  EXPECT_EQ(frames[47].line(), 49);
}

TEST(StackTable, TruncatesThenOmitsStacksOverBudgetAndRecoversAfterRelease) {
  constexpr size_t kMaxBytes = 100'000;
  StackTable table(kMaxBytes);
  std::vector<StackTable::StackPointer> stacks;
  stacks.reserve(100);
  for (int index = 0; index < 100; ++index) stacks.push_back(table.intern_stack(make_frames(index * 100)));
  EXPECT_LE(table.get_used_bytes(), kMaxBytes);
  EXPECT_EQ(stacks[0]->get_frame_count(), 48);
  EXPECT_EQ(stacks[10]->get_frame_count(), StackTable::kTruncatedFrameCount);
  EXPECT_EQ(stacks[99]->get_frame_count(), 0);
  EXPECT_EQ(table.intern_stack(make_frames(0)), stacks[0]);
  stacks.clear();
  EXPECT_EQ(table.get_used_bytes(), 0);
  EXPECT_EQ(table.intern_stack(make_frames(9900))->get_frame_count(), 48);
}

}  // namespace
}  // namespace jvmwatch
