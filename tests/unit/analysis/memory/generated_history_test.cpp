#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "tests/unit/analysis/memory/simulated_jvm.h"

namespace jvmwatch {
namespace {

constexpr Duration kDay = 24h, kMonth = 30 * kDay;
constexpr Duration kRunDurations[] = {30s, 20min, 10h, 3 * kDay};

double divide_durations(Duration dividend, Duration divisor) { return 1.0 * dividend / divisor; }

SimulatedHolder make_constant(double size) {
  return {"constant", true, [=](Duration) { return size; }};
}

// A cache that reaches its maximum size, or whose first entries expire, after `fill_duration`.
SimulatedHolder make_cache(double size, Duration fill_duration) {
  return {"cache", false, [=](Duration time) { return size * std::min(1.0, divide_durations(time, fill_duration)); }};
}

SimulatedHolder make_warm_up(double size, Duration time_constant) {
  return {"warm-up", true, [=](Duration time) { return size * -std::expm1(-divide_durations(time, time_constant)); }};
}

// Peaks at noon, and at half the height on weekends.
SimulatedHolder make_daily_cycle(double size) {
  return {"sessions", false, [=](Duration time) {
            const double height = time / kDay % 7 >= 5 ? size / 2 : size;
            return height * std::pow(std::sin(std::numbers::pi * divide_durations(time, kDay)), 2);
          }};
}

// Each deployment releases the application's state, which refills in two hours. The second one makes it larger.
SimulatedHolder make_deployments(double size) {
  return {"deployment", false, [=](Duration time) {
            constexpr Duration kInterval = 8 * kDay;
            return (time < 2 * kInterval ? size : 1.5 * size) * std::min(1.0, divide_durations(time % kInterval, 2h));
          }};
}

SimulatedHolder make_leak(double size, Duration duration, bool is_unbounded) {
  return {"leak", is_unbounded, [=](Duration time) { return size * divide_durations(time, duration); }};
}

void expect_no_leak(Duration time, const v1::Report& report) {
  EXPECT_NE(report.verdict(), v1::VERDICT_LEAK) << "after " << format_duration(time) << ": " << report.evidence(0);
}

void ignore_report(Duration /*time*/, const v1::Report& /*report*/) {}

class GeneratedHistory : public testing::TestWithParam<int64_t> {
 protected:
  static SimulatedJvm create_jvm(std::vector<SimulatedHolder> holders) {
    return {GetParam(), static_cast<unsigned>(GetParam() / kMiB), std::move(holders)};
  }
};

TEST_P(GeneratedHistory, FillingCacheIsWarmUpAndThenHealthy) {
  for (const Duration run : kRunDurations) {
    SimulatedJvm jvm = create_jvm({make_constant(0.1), make_cache(0.65, run / 2)});
    jvm.run_for(run, 10, [&](Duration time, const v1::Report& report) {
      expect_no_leak(time, report);
      if (time == run / 10 * 4) {
        EXPECT_EQ(report.verdict(), v1::VERDICT_INCONCLUSIVE) << format_duration(run);
      }
      if (time == run) {
        EXPECT_EQ(report.verdict(), v1::VERDICT_HEALTHY) << format_duration(run);
      }
    });
    EXPECT_FALSE(jvm.find_first_alarm()) << format_duration(run);
  }
}

TEST_P(GeneratedHistory, SlowingGrowthRaisesNoAlarm) {
  for (const Duration run : kRunDurations) {
    SimulatedJvm jvm = create_jvm({make_constant(0.3), make_warm_up(0.5, run / 6)});
    jvm.run_for(run, 2, expect_no_leak);
    EXPECT_FALSE(jvm.find_first_alarm()) << format_duration(run);
  }
}

TEST_P(GeneratedHistory, LeakIsStableAndRaisesAlarmBeforeHeapIsFull) {
  for (const Duration run : kRunDurations) {
    for (const bool is_unbounded : {true, false}) {
      SimulatedJvm jvm = create_jvm({make_cache(0.4, run / 10), make_leak(0.55, run, is_unbounded)});
      jvm.run_for(run, 10, [&](Duration time, const v1::Report& report) {
        if (time < run / 10 * 3) return;
        EXPECT_EQ(report.suspects(0).holder(), "leak") << format_duration(time);
        const bool is_established = is_unbounded || time >= run / 10 * 9;
        if (is_established) {
          EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK) << format_duration(time);
        }
        EXPECT_NE(report.verdict(), v1::VERDICT_HEALTHY) << format_duration(time);
      });
      ASSERT_TRUE(jvm.find_first_alarm()) << format_duration(run);
      EXPECT_NEAR(jvm.find_first_alarm()->occupancy, is_unbounded ? kWarningOccupancy : kCriticalOccupancy, 0.08);
    }
  }
}

TEST_P(GeneratedHistory, AlarmClearsWhenGrowthStops) {
  for (const Duration run : kRunDurations) {
    SimulatedJvm jvm = create_jvm({make_cache(0.91, run)});
    jvm.run_for(run, 1, ignore_report);
    EXPECT_TRUE(jvm.is_alarm_raised()) << format_duration(run);
    jvm.run_for(run, 1, expect_no_leak);
    EXPECT_FALSE(jvm.is_alarm_raised()) << format_duration(run);
  }
}

std::vector<SimulatedHolder> make_service() {
  return {make_constant(0.1), make_cache(0.15, kDay), make_daily_cycle(0.25), make_deployments(0.08)};
}

TEST_P(GeneratedHistory, MonthOfCyclesAndDeploymentsIsNoLeak) {
  SimulatedJvm jvm = create_jvm(make_service());
  jvm.run_for(kMonth, 100, expect_no_leak);
  EXPECT_FALSE(jvm.find_first_alarm());
}

TEST_P(GeneratedHistory, LeakOfOnePercentPerDayIsFoundBeneathCyclesAndDeployments) {
  std::vector<SimulatedHolder> holders = make_service();
  holders.push_back(make_leak(0.01, kDay, false));
  SimulatedJvm jvm = create_jvm(holders);
  jvm.run_for(kMonth, 100, [&](Duration time, const v1::Report& report) {
    if (time < 14 * kDay) return;
    ASSERT_EQ(report.verdict(), v1::VERDICT_LEAK) << format_duration(time);
    EXPECT_EQ(report.suspects(0).holder(), "leak") << format_duration(time);
    EXPECT_NEAR(report.trend().growth_per_second() * to_seconds(kDay) / GetParam(), 0.01, 0.005)
        << format_duration(time);
  });
  ASSERT_TRUE(jvm.find_first_alarm());
  EXPECT_LT(jvm.find_first_alarm()->time, 15 * kDay);
}

INSTANTIATE_TEST_SUITE_P(HeapSizes, GeneratedHistory, testing::Values(64 * kMiB, 2 * kGiB, 64 * kGiB));

}  // namespace
}  // namespace jvmwatch
