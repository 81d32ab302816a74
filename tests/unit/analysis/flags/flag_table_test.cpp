#include "analysis/flags/flag_table.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(FlagTable, ParsesOriginsAndMultiLineValues) {
  const FlagTable flags(
      "[Global flags]\n"
      "   size_t MaxHeapSize   = 1024     {product} {command line, ergonomic}\n"
      "    ccstr HeapDumpPath  =          {manageable} {default}\n"
      "ccstrlist OnError       = a=${b}c\n"
      "          OnError      += d {e}    {product} {environment}\n"
      "     bool UseG1GC       = true     {product} {ergonomic}\n");
  EXPECT_EQ(flags.get_flags().size(), 4);
  EXPECT_EQ(flags.get_number("MaxHeapSize"), 1024);
  EXPECT_TRUE(flags.is_set_by_user("MaxHeapSize"));
  EXPECT_EQ(flags.get_value("HeapDumpPath"), "");
  EXPECT_EQ(flags.get_value("OnError"), "a=${b}c\nd {e}");
  EXPECT_EQ(flags.get_flags().at("OnError").origin(), v1::FLAG_ORIGIN_ENVIRONMENT);
  EXPECT_TRUE(flags.is_enabled("UseG1GC") && !flags.is_set_by_user("UseG1GC"));
}

TEST(FlagTable, InfersUserFlagsFromArgumentsOnJdk8) {
  const FlagTable flags(
      "    uintx MaxHeapSize  := 1024  {product}\n"
      "    uintx NewSize      := 1     {product}\n"
      "     bool UseG1GC      := true  {product}\n",
      "-Xmx1k -XX:+UseG1GC -XX:NewSizeThreadIncrease=1");
  EXPECT_TRUE(flags.is_set_by_user("MaxHeapSize") && flags.is_set_by_user("UseG1GC"));
  EXPECT_FALSE(flags.is_set_by_user("NewSize"));
}

}  // namespace
}  // namespace jvmwatch
