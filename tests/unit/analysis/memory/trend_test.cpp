#include "analysis/memory/trend.h"

#include <gtest/gtest.h>

#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {
namespace {

TEST(Trend, DistinguishesLeakFromCachesAtEveryTimeScale) {
  for (const Duration run : {Duration(2s), Duration(1h), 4 * kWeek}) {
    const MutatorTime now(run);
    for (unsigned seed = 0; seed < 40; ++seed) {
      const v1::Trend leak = fit_trend(generate_samples(0s, run, 200, seed), now);
      EXPECT_EQ(leak.shape(), v1::Trend::GROWING);
      EXPECT_NEAR(leak.growth_per_second() * to_seconds(run) / kSampleWeight, 200, 50);
      EXPECT_EQ(fit_trend(generate_samples(0s, run / 2, 200, seed), now).shape(), v1::Trend::STABLE);
      EXPECT_LE(fit_trend(generate_samples(0s, run, 1000, seed, run / 10), now).growth(), 50 * kSampleWeight);
    }
  }
}

}  // namespace
}  // namespace jvmwatch
