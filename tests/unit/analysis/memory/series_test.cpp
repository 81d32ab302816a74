#include "analysis/memory/series.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(Series, CapsEarlierPointsAtLaterLowerValue) {
  Series series;
  for (int second = 1; second <= 100'000; ++second) series.add_point(MutatorTime(second * 1s), 1000 + second);
  EXPECT_NEAR(series.compute_trend().growth_per_second(), 1, 0.1);
  EXPECT_LE(series.compute_steps().size(), 256U);
  series.add_point(MutatorTime(100'001s), 1000);
  EXPECT_NE(series.compute_trend().shape(), v1::Trend::GROWING);
  EXPECT_TRUE(series.has_plateaued());
}

}  // namespace
}  // namespace jvmwatch
