#include "os/spill_files.h"

#include <gmock/gmock.h>

#include <ranges>

namespace jvmwatch {
namespace {

bool has_spill_mapping() { return read_file("/proc/self/maps").contains("/tmp/jvmwatch-"); }

TEST(SpillFiles, MovesGrowingBufferToFileAndKeepsContents) {
  constexpr uint64_t kCount = 500'000;
  const SpillFiles files("/tmp", 2 << 20);
  Buffer<uint64_t> buffer(1);
  EXPECT_FALSE(has_spill_mapping());
  for (uint64_t value = 1; value < kCount; ++value) buffer.push(value);
  EXPECT_TRUE(has_spill_mapping());
  EXPECT_TRUE(std::ranges::equal(buffer, std::views::iota(uint64_t{0}, kCount)));
  buffer = {};
  EXPECT_FALSE(has_spill_mapping());
}

TEST(SpillFiles, ErrorNamesDirectory) {
  const SpillFiles files("/proc/absent", 0);
  EXPECT_THAT([] { return Buffer<char>(2 << 20); },
              testing::ThrowsMessage<std::system_error>(testing::HasSubstr("temporary file in /proc/absent")));
}

}  // namespace
}  // namespace jvmwatch
