#include "analysis/memory/report_rate_limiter.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(ReportRateLimiter, SuppressesDuplicateUntilBackoffExpires) {
  ReportRateLimiter limiter;
  EXPECT_TRUE(limiter.try_acquire(1, 7, MonotonicTime(1s)));
  EXPECT_FALSE(limiter.try_acquire(1, 8, MonotonicTime(2s)));
  limiter.record_recovery(1);
  EXPECT_FALSE(limiter.try_acquire(1, 7, MonotonicTime(3s)));
  EXPECT_TRUE(limiter.try_acquire(1, 8, MonotonicTime(3s)));
  EXPECT_FALSE(limiter.try_acquire(1, 8, MonotonicTime(2s + 10min)));
  EXPECT_TRUE(limiter.try_acquire(1, 8, MonotonicTime(3s + 10min)));
}

}  // namespace
}  // namespace jvmwatch
