#include "agent/metrics/gc_totals.h"

#include <gmock/gmock.h>

#include "exporters/prometheus/exposition.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr MonotonicTime kStartTime;

v1::Event make_pause(Duration duration, const std::string& cause = "a", v1::PauseKind kind = v1::PAUSE_KIND_YOUNG) {
  v1::Event event;
  v1::GcPause& pause = *event.mutable_gc_pause();
  pause.set_duration_nanos(to_nanos(duration));
  pause.set_collector("ZGC Pauses");
  pause.set_kind(kind);
  pause.set_cause(cause);
  return event;
}

TEST(GcTotals, FineBucketsIncludeTheirUpperBound) {
  GcTotals totals(kStartTime);
  for (const Duration duration : std::array<Duration, 4>{1s, 1s + 1ns, 500ms, 0s})
    totals.add_event(make_pause(duration));
  v1::Measures measures;
  totals.collect(measures, kStartTime);
  EXPECT_EQ(measures.pauses(0).first_fine_bucket(), -8);
  EXPECT_THAT(measures.pauses(0).fine_buckets(), ElementsAre(1, 0, 0, 0, 0, 0, 0, 0, 1, 1));
}

TEST(GcTotals, MergesCausesAboveSeriesLimitWithoutLosingPauses) {
  GcTotals totals(kStartTime);
  totals.add_event(make_pause(1ns, "0"));
  for (const auto kind : {v1::PAUSE_KIND_YOUNG, v1::PAUSE_KIND_MIXED, v1::PAUSE_KIND_CONCURRENT_PHASE}) {
    for (int cause = 0; cause < 20; ++cause) totals.add_event(make_pause(1ns, std::to_string(cause), kind));
  }
  totals.add_event(make_pause(1ns, "System.gc()", v1::PAUSE_KIND_FULL));
  v1::Measures measures;
  totals.collect(measures, kStartTime);
  int64_t pause_count = 0;
  for (const v1::PauseSeries& series : measures.pauses()) pause_count += series.count();
  EXPECT_EQ(pause_count, 62);
  ASSERT_EQ(measures.pauses_size(), GcTotals::kMaxPauseSeries);
  EXPECT_EQ(measures.pauses(0).cause(), "0");
  EXPECT_EQ(measures.pauses().rbegin()->cause(), "System.gc()");
}

TEST(GcTotals, DeclaredSeriesStartsAtZeroAndOutlastsOtherCauses) {
  GcTotals totals(kStartTime);
  totals.declare_series(make_pause(0s, "declared").gc_pause());
  for (int cause = 0; cause < 20; ++cause) totals.add_event(make_pause(1ns, std::to_string(cause)));
  v1::Measures measures;
  totals.collect(measures, kStartTime);
  EXPECT_THAT(build_scrape_response(measures, NamingScheme::kClientJava, "").body,
              HasSubstr("jvmwatch_gc_pause_seconds_count{gc=\"ZGC Pauses\",kind=\"young\",cause=\"declared\"} 0\n"));
  EXPECT_LE(measures.pauses_size(), GcTotals::kMaxPauseSeries);
}

TEST(GcTotals, PauseExpiresFromEachWindow) {
  GcTotals totals(kStartTime);
  totals.add_event(make_pause(1s));
  std::map<int, v1::Measures> measures_by_second;
  for (int second = 1; second <= 310; ++second) {
    totals.advance_window(kStartTime + second * 1s, 0s);
    totals.collect(measures_by_second[second], kStartTime + second * 1s);
  }
  EXPECT_NEAR(measures_by_second[50].gc_time_ratio(), 0.02, 1e-6);
  EXPECT_EQ(measures_by_second[70].gc_time_ratio(), 0);
  EXPECT_EQ(measures_by_second[120].longest_recent_pause_nanos(), to_nanos(1s));
  EXPECT_EQ(measures_by_second[180].longest_recent_pause_nanos(), 0);
  EXPECT_NEAR(measures_by_second[250].gc_time_ratio_5m(), 0.004, 1e-6);
  EXPECT_EQ(measures_by_second[310].gc_time_ratio_5m(), 0);
}

TEST(GcTotals, CyclesInheritCausesFromTheirPauses) {
  GcTotals totals(kStartTime);
  for (const char* cause : {"a", "a", "a", "b", "b", "b", "c"}) {
    totals.add_event(make_pause(1ns, cause, v1::PAUSE_KIND_CONCURRENT_PHASE));
  }
  v1::Measures measures;
  measures.add_concurrent_cycles()->set_name("ZGC Cycles");
  v1::CollectorTotals& bean = *measures.mutable_sample()->add_collectors();
  bean.set_name("ZGC Cycles");
  bean.set_collections(2);
  bean.set_millis(500);
  totals.collect(measures, kStartTime);
  const std::string text = build_scrape_response(measures, NamingScheme::kMicrometer, "").body;
  for (const std::string cause : {"a", "b"}) {
    EXPECT_THAT(text, HasSubstr(R"(phase_time_seconds_sum{gc="ZGC Cycles",action="end of GC cycle",cause=")" + cause +
                                "\"} 0.25\n"));
  }
}

}  // namespace
}  // namespace jvmwatch
