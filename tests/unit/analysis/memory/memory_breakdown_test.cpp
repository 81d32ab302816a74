#include "analysis/memory/memory_breakdown.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace jvmwatch {
namespace {

TEST(MemoryBreakdown, SumsToResidentSizeIfReportedUsageExceedsIt) {
  MappingTotals totals(0x10000, 0x20000);
  for (const std::string_view line :
       split("10000-20000 rw-p 0 00:00 0\nRss: 1 kB\n30000-34000 ---p 0 00:00 0\nRss: 0 kB\n"
             "34000-90000 rw-p 0 00:00 0\nRss: 2 kB\na0000-b0000 rwxp 0 00:00 0\nRss: 4 kB\n"
             "b0000-c0000 r-xp 0 08:01 5 /lib/a.so\nRss: 8 kB\nc0000-d0000 rw-p 0 00:00 0\nRss: 16 kB",
             '\n')) {
    totals.add_line(line);
  }
  const v1::MemoryAccount breakdown = make_memory_breakdown(totals, {1024, 2048, 5120, 1 << 20});
  std::map<std::string_view, int64_t> parts;
  for (const auto [id, bytes] : list_breakdown_parts(breakdown)) parts[id] = bytes / 1024;
  const decltype(parts) expected{{"heap", 1},          {"stacks", 2},           {"code", 4},
                                 {"files", 8},         {"metaspace", 1},        {"direct", 2},
                                 {"malloc_in_use", 3}, {"malloc_retained", 10}, {"unexplained", 0}};
  EXPECT_EQ(parts, expected);
}

// A stack that has merged with the arena above it, then a second arena that follows the first one's reserved tail.
TEST(MemoryBreakdown, ExcludesMallocArenasFromStacks) {
  MappingTotals totals(0, 0, {0x4000000});
  for (const std::string_view line : {"3f00000-3f04000 ---p 0 00:00 0", "3f04000-7ffe000 rw-p 0 00:00 0",
                                      "7ffe000-8000000 ---p 0 00:00 0", "8000000-b000000 rw-p 0 00:00 0"}) {
    totals.add_line(line);
    if (line.contains("rw-")) totals.add_measured_mapping([](uint64_t start, uint64_t end) { return end - start; });
  }
  EXPECT_EQ(totals.stack_bytes, 0xfc000);
  EXPECT_EQ(totals.other_bytes, 0x3ffe000 + 0x3000000);
}

}  // namespace
}  // namespace jvmwatch
