#include "agent/metrics/native_memory_tracking.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(NativeMemoryTracking, ParsesCategoriesAndSkipsDetailLines) {
  const auto categories = parse_native_memory(
      "Total: reserved=30, committed=20\n"
      "-     Java Heap (reserved=16, committed=8)\n"
      "   (mmap: reserved=1, committed=1)\n");
  ASSERT_EQ(categories.size(), 2);
  EXPECT_EQ(categories[0].reserved_bytes(), 30);
  EXPECT_EQ(categories[1].category(), "Java Heap");
  EXPECT_EQ(categories[1].committed_bytes(), 8);
}

}  // namespace
}  // namespace jvmwatch
