#include "agent/metrics/directory_counter.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <format>

namespace jvmwatch {
namespace {

TEST(DirectoryCounter, SpreadsScanOverCallsAndKeepsLastCount) {
  const std::string path = std::format("{}/directory-counter-{}", testing::TempDir(), getpid());
  std::filesystem::create_directory(path);
  for (int index = 0; index < 1000; ++index) write_file(std::format("{}/{}", path, index), "");
  const FileDescriptor directory = open_file(path, O_RDONLY | O_DIRECTORY);
  DirectoryCounter counter(directory);
  EXPECT_EQ(counter.advance_scan(0ns), std::nullopt);
  EXPECT_EQ(counter.advance_scan(60s), 1000);
  std::filesystem::remove(path + "/0");
  EXPECT_EQ(counter.advance_scan(0ns), 1000);
  EXPECT_EQ(counter.advance_scan(60s), 999);
  std::filesystem::remove_all(path);
}

}  // namespace
}  // namespace jvmwatch
