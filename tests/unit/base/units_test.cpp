#include "base/units.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(Units, ParsesSizeSuffixesAndRejectsInvalidSizes) {
  for (const char* text : {"64m", "64M", " 64 MiB ", "64mb", "65536k", "0.0625g", "67108864"}) {
    EXPECT_EQ(parse_size(text), 64 * kMiB) << text;
  }
  for (const char* text : {"", "m", "-1", "64x", "64mm", "1e3", "nan", "inf", "99999999999t"}) {
    EXPECT_THROW(parse_size(text), std::runtime_error) << text;
  }
}

TEST(Units, FormatsBytesCountsAndDurations) {
  EXPECT_EQ(format_bytes(412 * kMiB), "412 MiB");
  EXPECT_EQ(format_bytes(1023.9 * kMiB), "1.0 GiB");
  EXPECT_EQ(format_count(1204311), "1,204,311");
  EXPECT_EQ(format_count(1, "sample"), "1 sample");
  EXPECT_EQ(format_count(1204, "sample"), "1,204 samples");
  EXPECT_EQ(format_duration(85us), "85 µs");
  EXPECT_EQ(format_duration(7800s), "2 h 10 min");
}

}  // namespace
}  // namespace jvmwatch
