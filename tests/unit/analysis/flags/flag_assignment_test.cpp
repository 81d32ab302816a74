#include "analysis/flags/flag_assignment.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

namespace jvmwatch {
namespace {

using testing::HasSubstr;

// Returns "NAME=VALUE", or the error.
std::string resolve_text(std::string_view text) {
  const FlagTable flags(
      "  bool Dump = false {manageable} {default}\n"
      " uintx Ratio = 40 {manageable}\n"
      "size_t SoftSize = 1 {manageable} {ergonomic}\n"
      "double Load = 0.0 {manageable} {default}\n"
      " ccstr Path = {manageable} {default}\n"
      "  bool UseG1GC = true {product} {ergonomic}\n");
  const Result<FlagAssignment> parsed = parse_flag_assignment(text);
  if (!parsed) return parsed.error();
  try {
    const FlagAssignment resolved = resolve_flag_assignment(flags, *parsed);
    return resolved.name + '=' + resolved.value;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

TEST(FlagAssignment, AcceptsCommonSpellings) {
  for (const char* text : {"Dump=true", " dump = ON ", "DUMP=yes", "Dump=1", "+Dump", "-XX:+Dump"}) {
    EXPECT_EQ(resolve_text(text), "Dump=1") << text;
  }
  for (const char* text : {"Dump=False", "Dump=off", "Dump=0", "-Dump", "-XX:-Dump"}) {
    EXPECT_EQ(resolve_text(text), "Dump=0") << text;
  }
  EXPECT_EQ(resolve_text("-XX:Ratio=010"), "Ratio=10");
  EXPECT_EQ(resolve_text("softsize=64M"), "SoftSize=67108864");
  EXPECT_EQ(resolve_text("Load=1.5"), "Load=1.5");
  EXPECT_EQ(resolve_text("Path=/A b=c"), "Path=/A b=c");
}

TEST(FlagAssignment, NamesCauseOfError) {
  EXPECT_THAT(resolve_text("Dump"), HasSubstr("not NAME=VALUE"));
  EXPECT_THAT(resolve_text("Dum=1"),
              HasSubstr("no flag Dum; its manageable flags are Dump, Load, Path, Ratio, SoftSize"));
  EXPECT_THAT(resolve_text("UseG1GC=false"), HasSubstr("UseG1GC is not manageable"));
  EXPECT_THAT(resolve_text("Dump=2"), HasSubstr("expected true or false"));
  for (const char* text : {"Ratio=12abc", "Ratio=-1", "Ratio=", "Ratio=1.5", "+Ratio", "Load=nan", "Load=1,5"}) {
    EXPECT_THAT(resolve_text(text), HasSubstr("is not a value for")) << text;
  }
  EXPECT_THAT(resolve_text("SoftSize=lots"), HasSubstr("not a size"));
}

}  // namespace
}  // namespace jvmwatch
