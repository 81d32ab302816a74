#include "agent/metrics/compiler_metrics.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(CompilerMetrics, ParsesSummaryOfEachFormat) {
  const v1::JitCompiler stopped = parse_code_cache_summary(
      " compilation: disabled (not enough contiguous free space left)\n   stopped_count=3, restarted_count=2\n");
  EXPECT_TRUE(stopped.has_enabled() && !stopped.enabled());
  EXPECT_EQ(stopped.code_cache_full_count(), 3);
  EXPECT_TRUE(parse_code_cache_summary("Compilation: enabled, stopped_count=0, restarted_count=0").enabled());
  EXPECT_FALSE(parse_code_cache_summary(" compilation: disabled (interpreter mode)\n").has_enabled());
}

}  // namespace
}  // namespace jvmwatch
