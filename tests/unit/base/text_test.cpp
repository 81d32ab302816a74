#include "base/text.h"

#include <google/protobuf/stubs/common.h>
#include <gtest/gtest.h>

#include <random>

namespace jvmwatch {
namespace {

using namespace std::string_literals;

TEST(Text, ConvertsModifiedUtf8ToUtf8) {
  EXPECT_EQ(to_valid_utf8("a\xED\xA0\xBD\xED\xB8\x80z"), "a😀z");
  EXPECT_EQ(to_valid_utf8("a\xC0\x80z"), "a\0z"s);
  EXPECT_EQ(to_valid_utf8("é😀"), "é😀");
  EXPECT_EQ(to_valid_utf8("\xFFz"), "\uFFFDz");
}

TEST(Text, RandomBytesAreValidUtf8AfterConversionAndTruncation) {
  std::mt19937 random(1);
  constexpr std::string_view kEdgeCaseBytes = "a\xED\xA0\xB8\x80\xC0\xF0\x9F\xE2\xFF";
  for (int iteration = 0; iteration < 5000; ++iteration) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = kEdgeCaseBytes[random() % kEdgeCaseBytes.size()];
    const std::string text(truncate_utf8(to_valid_utf8(bytes), random() % 40));
    ASSERT_TRUE(google::protobuf::internal::IsStructurallyValidUTF8(text.data(), text.size()));
  }
}

TEST(Text, EscapesControlCharacters) {
  EXPECT_EQ(escape_control_characters("a\x1b[2J\n\u009bé"), "a\\u001b[2J\\u000a\\u009bé");
}

}  // namespace
}  // namespace jvmwatch
