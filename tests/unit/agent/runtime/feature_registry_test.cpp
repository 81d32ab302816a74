#include "agent/runtime/feature_registry.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "agent/runtime/logger.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

TEST(FeatureRegistry, LogsFirstFailureAndKeepsLatestReason) {
  FeatureRegistry registry;
  flush_log(MonotonicClock::now() + 30s);
  testing::internal::CaptureStderr();
  registry.disable(Feature::kControl, "first");
  registry.mark_recovered(Feature::kControl);
  EXPECT_FALSE(registry.is_disabled(Feature::kControl));
  registry.disable(Feature::kControl, "second");
  flush_log(MonotonicClock::now() + 30s);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "jvmwatch: ctl is off: first\n");
  EXPECT_THAT(registry.list_disabled(), ElementsAre(Pair("ctl", "second")));
}

TEST(FeatureRegistry, MarksUnavailableWithoutLogging) {
  FeatureRegistry registry;
  testing::internal::CaptureStderr();
  registry.mark_unavailable(Feature::kPerfCounters, "-XX:-UsePerfData");
  flush_log(MonotonicClock::now() + 30s);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), IsEmpty());
  EXPECT_TRUE(registry.is_disabled(Feature::kPerfCounters));
}

TEST(FeatureRegistry, IgnoresFailuresDuringShutdown) {
  FeatureRegistry registry;
  registry.ignore_failures();
  registry.disable(Feature::kPoll, "wrong phase");
  EXPECT_THAT(registry.list_disabled(), IsEmpty());
}

TEST(FeatureRegistry, DoublesBackoffUntilRetrySucceeds) {
  constexpr Feature kFeature = Feature::kClassEvents;
  constexpr MonotonicTime kStartTime{1h};
  FeatureRegistry registry;
  registry.record_failure(kFeature, "failure", kStartTime);
  registry.record_failure(kFeature, "concurrent failure", kStartTime);
  registry.record_success(kFeature, kStartTime + 999ms);
  EXPECT_TRUE(registry.is_suspended(kFeature, kStartTime + 999ms));
  EXPECT_FALSE(registry.is_suspended(kFeature, kStartTime + 1s));
  registry.record_failure(kFeature, "failed retry", kStartTime + 1s);
  EXPECT_TRUE(registry.is_suspended(kFeature, kStartTime + 2999ms));
  EXPECT_TRUE(registry.is_disabled(kFeature));
  registry.record_success(kFeature, kStartTime + 3s);
  EXPECT_FALSE(registry.is_disabled(kFeature));
  EXPECT_FALSE(registry.has_backoff(kFeature));
}

TEST(RunFeature, SkipsSuspendedFeatureAndRecoversAfterBackoff) {
  FeatureRegistry& registry = get_feature_registry();
  registry.record_failure(Feature::kClassOrigins, "failure", MonotonicClock::now() + 1h);
  EXPECT_FALSE(run_feature(Feature::kClassOrigins, [] { FAIL(); }));
  registry.mark_recovered(Feature::kClassOrigins);
  registry.record_failure(Feature::kClassOrigins, "failure", MonotonicClock::now() - FeatureRegistry::kMinBackoff);
  EXPECT_TRUE(run_feature(Feature::kClassOrigins, [] {}));
  EXPECT_FALSE(registry.is_disabled(Feature::kClassOrigins));
}

TEST(RunFeature, NeverSkipsReportsOrExit) {
  using enum Feature;
  for (const Feature feature : {kReports, kExhaustionEvents, kLibraryErrors, kFatalErrors, kExit, kRecording}) {
    EXPECT_FALSE(run_feature(feature, [] { throw std::bad_alloc(); }));
    EXPECT_TRUE(run_feature(feature, [] {})) << get_feature_name(feature);
    get_feature_registry().mark_recovered(feature);
  }
}

TEST(RunFeature, DisablesFeatureOnException) {
  EXPECT_TRUE(run_feature(Feature::kOtlp, [] {}));
  EXPECT_FALSE(get_feature_registry().is_disabled(Feature::kOtlp));
  EXPECT_FALSE(run_feature(Feature::kOtlp, [] { throw std::runtime_error("connection refused"); }));
  EXPECT_EQ(get_feature_registry().list_disabled().at("otlp"), "connection refused");
  get_feature_registry().mark_recovered(Feature::kOtlp);
}

}  // namespace
}  // namespace jvmwatch
