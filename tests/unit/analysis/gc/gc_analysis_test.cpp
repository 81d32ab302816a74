#include "analysis/gc/gc_analysis.h"

#include <gmock/gmock.h>

#include "base/time.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Simulates one collection per second, each with 100 MiB in eden. Sizes are in MiB.
class GcAnalysisTest : public testing::Test {
 protected:
  void add_pause(v1::PauseKind kind, Duration duration, int64_t old_after, const char* cause = "Allocation Failure") {
    v1::Event event;
    event.set_uptime_nanos(to_nanos(uptime_ += 1s));
    v1::GcPause& pause = *event.mutable_gc_pause();
    pause.set_kind(kind);
    pause.set_cause(cause);
    pause.set_duration_nanos(to_nanos(duration));
    const auto add_pool = [&](v1::PoolRole role, int64_t before, int64_t after) {
      v1::PoolChange& pool = *pause.add_pools();
      pool.set_role(role);
      pool.set_before_bytes(before * kMiB);
      pool.set_after_bytes(after * kMiB);
      pool.set_committed_bytes(committed_mib * kMiB / 2);
    };
    add_pool(v1::POOL_ROLE_EDEN, 100, 0);
    add_pool(v1::POOL_ROLE_OLD, std::exchange(old_mib, old_after), old_after);
    add_pool(v1::POOL_ROLE_METASPACE, 999, 999);
    analysis_.add_event(event);
  }

  void add_young_pauses(int count, Duration duration, int64_t promoted = 0, const char* cause = "Allocation Failure") {
    for (int i = 0; i < count; ++i) add_pause(v1::PAUSE_KIND_YOUNG, duration, old_mib + promoted, cause);
  }

  v1::GcReport build_report(v1::Collector collector = v1::COLLECTOR_PARALLEL) {
    v1::Run run;
    run.set_collector(collector);
    run.set_max_heap_bytes(1000 * kMiB);
    return GcAnalysis(analysis_).build_report(run);
  }

  std::vector<std::string> get_finding_ids(v1::Collector collector = v1::COLLECTOR_PARALLEL) {
    const v1::GcReport report = build_report(collector);
    std::vector<std::string> ids;
    for (const auto& finding : report.advice()) ids.push_back(finding.id());
    return ids;
  }

  int64_t old_mib = 200, committed_mib = 1000;

 private:
  GcAnalysis analysis_;
  Uptime uptime_;
};

TEST_F(GcAnalysisTest, ComputesExactPercentilesAndRates) {
  for (int millis = 100; millis > 0; --millis) add_young_pauses(1, millis * 1ms, 2);
  const v1::GcReport report = build_report();
  EXPECT_EQ(report.pauses().p50_nanos(), to_nanos(50ms));
  EXPECT_EQ(report.pauses().p90_nanos(), to_nanos(90ms));
  EXPECT_EQ(report.pauses().p99_nanos(), to_nanos(99ms));
  EXPECT_EQ(report.pauses().max_nanos(), to_nanos(100ms));
  EXPECT_DOUBLE_EQ(report.throughput(), 1 - 5.05 / 99.001);
  EXPECT_EQ(report.allocation_bytes_per_second(), 100 * kMiB);
  EXPECT_EQ(report.promotion_bytes_per_second(), 2 * kMiB);
  EXPECT_TRUE(report.live_set().upper_bound());
}

TEST(GcRates, IncludeAllocationBeforeFirstSampleOnlyIfRecordingIncludesJvmStart) {
  const auto compute_rate = [](int64_t first_second, bool is_attached) {
    GcAnalysis analysis;
    for (int64_t second = first_second; second <= 100; ++second) {
      v1::Event event;
      event.set_uptime_nanos(to_nanos(second * 1s));
      event.mutable_sample()->set_allocated_bytes(900 + second);
      analysis.add_event(event);
    }
    v1::Run run;
    run.set_attached(is_attached);
    return analysis.build_report(run).allocation_bytes_per_second();
  };
  EXPECT_EQ(compute_rate(1, false), 10);
  EXPECT_EQ(compute_rate(1, true), 1);
  EXPECT_EQ(compute_rate(50, false), 1);
}

TEST_F(GcAnalysisTest, MeasuresLiveSetAtFullCollections) {
  for (const int live : {100, 110, 120}) {
    add_young_pauses(4, 1ms, 1);
    add_pause(v1::PAUSE_KIND_FULL, 1ms, live);
  }
  EXPECT_NEAR(build_report().live_set().bytes_per_second(), 2 * kMiB, 1);
}

TEST_F(GcAnalysisTest, MeasuresLiveSetOncePerSeriesOfMixedPauses) {
  for (const int live : {180, 150, 160}) add_pause(v1::PAUSE_KIND_MIXED, 1ms, live);
  add_young_pauses(2, 1ms, 10);
  EXPECT_EQ(build_report().live_set().old_collections(), 1);
  EXPECT_EQ(build_report().live_set().last_bytes(), 150 * kMiB);
}

TEST_F(GcAnalysisTest, DownsamplesTimelineAndPreservesPeaks) {
  add_young_pauses(2000, 1ms);
  add_young_pauses(1, 777ms);
  add_young_pauses(2000, 1ms);
  const auto timeline = build_report().timeline();
  EXPECT_THAT(timeline.size(), testing::AllOf(testing::Ge(300), testing::Le(600)));
  EXPECT_EQ(std::ranges::count(timeline, to_nanos(777ms), &v1::TimelinePoint::pause_nanos), 1);
}

TEST_F(GcAnalysisTest, ReportsPrematurePromotionOnlyIfObjectsAreCollected) {
  add_young_pauses(12, 5ms, 20);
  EXPECT_THAT(get_finding_ids(), IsEmpty());
  add_pause(v1::PAUSE_KIND_FULL, 50ms, 200);
  EXPECT_THAT(get_finding_ids(), ElementsAre("premature_promotion"));
}

TEST_F(GcAnalysisTest, IgnoresExplicitCollectionsInSizingAdvice) {
  for (int i = 0; i < 20; ++i) add_pause(v1::PAUSE_KIND_FULL, 500ms, 200, "System.gc()");
  EXPECT_THAT(get_finding_ids(v1::COLLECTOR_G1), ElementsAre("explicit_gc"));
}

TEST_F(GcAnalysisTest, ReportsFullCollectionAsFailureOnlyForConcurrentCollector) {
  add_pause(v1::PAUSE_KIND_FULL, 5ms, 200, "Heap Dump Initiated GC");
  EXPECT_THAT(get_finding_ids(v1::COLLECTOR_G1), IsEmpty());
  add_pause(v1::PAUSE_KIND_FULL, 5ms, 200);
  EXPECT_THAT(get_finding_ids(), IsEmpty());
  add_young_pauses(1, 5ms, 790);
  EXPECT_THAT(get_finding_ids(v1::COLLECTOR_G1), ElementsAre("concurrent_mode_failure", "evacuation_failure"));
}

TEST_F(GcAnalysisTest, ReportsHeapTooSmallInsteadOfThroughputAndLatency) {
  add_young_pauses(20, 100ms);
  EXPECT_THAT(get_finding_ids(), ElementsAre("low_throughput"));
  add_young_pauses(20, 300ms);
  EXPECT_THAT(get_finding_ids(), ElementsAre("low_throughput", "long_pauses"));
  add_pause(v1::PAUSE_KIND_FULL, 300ms, 650);
  EXPECT_THAT(get_finding_ids(), ElementsAre("heap_too_small"));
}

TEST_F(GcAnalysisTest, ReportsHeapTooLargeOnlyIfCommitted) {
  old_mib = 20;
  committed_mib = 300;
  add_young_pauses(20, 1ms);
  EXPECT_THAT(get_finding_ids(), IsEmpty());
  committed_mib = 1000;
  add_young_pauses(1, 1ms);
  EXPECT_THAT(get_finding_ids(), ElementsAre("heap_too_large"));
}

}  // namespace
}  // namespace jvmwatch
