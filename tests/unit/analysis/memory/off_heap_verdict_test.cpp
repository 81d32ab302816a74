#include <gtest/gtest.h>

#include <random>

#include "analysis/memory/report.h"
#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {
namespace {

Evidence make_running_jvm() {
  Evidence evidence;
  evidence.base_report.set_trigger(v1::TRIGGER_REQUEST);
  evidence.limits[v1::RESOURCE_HEAP].set_value(kGiB);
  add_pause(evidence.history, 0s, 0s, v1::PAUSE_KIND_FULL, 10 * kMiB);
  return evidence;
}

void add_thread_count(History& history, Duration uptime, int64_t count) {
  v1::Event event;
  event.set_uptime_nanos(to_nanos(uptime));
  event.mutable_sample()->mutable_threads()->set_live(count);
  history.add_event(event);
}

v1::Report report_thread_ramp(int64_t pool_count) {
  Evidence evidence = make_running_jvm();
  for (int second = 0; second <= 8; ++second) add_thread_count(evidence.history, second * 1s, 10 + 25 * second);
  v1::ThreadFamily& group = *evidence.base_report.add_threads();
  group.set_name("pool-N-thread-N");
  group.set_threads(200);
  group.set_pools(pool_count);
  return make_report(evidence);
}

TEST(OffHeapVerdict, ThreadsThatPredateAttachAreNoGrowth) {
  Evidence evidence = make_running_jvm();
  for (int second = 0; second < 60; ++second) add_thread_count(evidence.history, 1h + second * 1s, 500);
  EXPECT_EQ(make_report(evidence).verdict(), v1::VERDICT_HEALTHY);
}

TEST(OffHeapVerdict, OnePoolIsWarmUpAndManyPoolsAreLeak) {
  EXPECT_EQ(report_thread_ramp(1).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(report_thread_ramp(200).verdict(), v1::VERDICT_LEAK);
  EXPECT_EQ(report_thread_ramp(200).resource(), v1::RESOURCE_THREADS);
}

TEST(OffHeapVerdict, NoisyNativeLeakIsLeakInEveryReport) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937_64 random(seed);
    Evidence evidence = make_running_jvm();
    for (int second = 0; second <= 120; second += std::uniform_int_distribution(1, 4)(random)) {
      add_thread_count(evidence.history, second * 1s, 10);
      evidence.history.add_native_usage((30 + 4 * second + std::uniform_int_distribution(0, 8)(random)) * kMiB);
      if (second < 20) continue;
      const v1::Report report = make_report(evidence);
      EXPECT_EQ(std::pair(report.resource(), report.verdict()), std::pair(v1::RESOURCE_NATIVE, v1::VERDICT_LEAK))
          << second;
    }
  }
}

TEST(OffHeapVerdict, JvmIsNotHealthyUntilFailureIsOld) {
  Evidence evidence = make_running_jvm();
  v1::Event failure;
  failure.mutable_resource_exhausted()->set_resource(v1::RESOURCE_HEAP);
  for (int index = 0; index < 8; ++index) evidence.history.add_event(failure);
  EXPECT_EQ(make_report(evidence).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(make_report(evidence).related_failures(0).count(), 8);
  evidence.last_failure_report.emplace().set_resource(v1::RESOURCE_HEAP);
  evidence.last_failure_report->set_verdict(v1::VERDICT_SPIKE);
  EXPECT_EQ(make_report(evidence).verdict(), v1::VERDICT_SPIKE);
  add_thread_count(evidence.history, 2 * kRecentFailureWindow, 10);
  EXPECT_EQ(make_report(evidence).verdict(), v1::VERDICT_HEALTHY);
}

}  // namespace
}  // namespace jvmwatch
