#include "analysis/jvm/java_names.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(JavaNames, ConvertsDescriptorsToSourceNames) {
  EXPECT_EQ(to_java_class_name("[[B"), "byte[][]");
  EXPECT_EQ(to_java_class_name("[La/B$C;"), "a.B$C[]");
  EXPECT_EQ(to_java_class_name("Lock"), "Lock");
  EXPECT_EQ(to_java_class_name("B"), "B");
  EXPECT_EQ(to_java_class_name("La/B$$Lambda.0x1f;"), "a.B$$Lambda/0x1f");
  EXPECT_EQ(to_java_class_name("a/B$$Lambda+0x1f"), "a.B$$Lambda/0x1f");
  EXPECT_EQ(to_java_class_name("a/B$$Lambda$1/123"), "a.B$$Lambda$1/123");
}

TEST(JavaNames, NormalizesNumbersAndHexIds) {
  EXPECT_EQ(normalize_name("pool-3-thread-12"), "pool-N-thread-N");
  EXPECT_EQ(normalize_name("Script17"), "ScriptN");
  EXPECT_EQ(normalize_name("worker@1a2b3c4d"), "worker@N");
  EXPECT_EQ(normalize_name("face added"), "face added");
}

}  // namespace
}  // namespace jvmwatch
