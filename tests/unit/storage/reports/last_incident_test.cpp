#include "storage/reports/last_incident.h"

#include <gmock/gmock.h>

#include <format>

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct ReportSummary {
  Duration uptime;
  v1::Trigger trigger = v1::TRIGGER_EXHAUSTION;
  v1::Resource resource = v1::RESOURCE_HEAP;
  v1::Verdict verdict = v1::VERDICT_LEAK;
  std::string thread = "main";
  std::string holder;
  bool is_draft = false;
  bool is_fatal = false;
};

v1::Report to_report(const ReportSummary& summary) {
  v1::Report report;
  report.set_uptime_nanos(to_nanos(summary.uptime));
  report.set_trigger(summary.trigger);
  report.set_resource(summary.resource);
  report.set_verdict(summary.verdict);
  if (summary.trigger == v1::TRIGGER_EXHAUSTION) report.mutable_failure()->set_thread(summary.thread);
  report.add_suspects()->set_holder(summary.holder);
  report.set_draft(summary.is_draft);
  if (summary.is_fatal) report.set_ending(v1::ENDING_AFTER_REPORT);
  return report;
}

// `failures` are the uptimes and threads of heap exhaustion events.
v1::Report build_incident(const std::vector<ReportSummary>& summaries,
                          const std::vector<std::pair<Duration, std::string>>& failures = {},
                          v1::Ending exit_kind = v1::ENDING_UNKNOWN) {
  std::vector<v1::Report> reports;
  std::ranges::transform(summaries, std::back_inserter(reports), to_report);
  LastIncident incident(reports, exit_kind);
  for (const auto& [uptime, thread] : failures) {
    v1::Event event;
    event.set_uptime_nanos(to_nanos(uptime));
    event.mutable_resource_exhausted()->set_resource(v1::RESOURCE_HEAP);
    event.mutable_resource_exhausted()->set_thread(thread);
    incident.add_event(event);
  }
  return *incident.build_report();
}

Duration get_uptime(const v1::Report& report) { return from_nanos(report.uptime_nanos()); }

std::vector<std::string> list_related_failures(const v1::Report& report) {
  std::vector<std::string> failures;
  for (const v1::RelatedFailure& failure : report.related_failures())
    failures.push_back(std::format("{} x {}", failure.count(), failure.thread()));
  return failures;
}

TEST(LastIncident, RecentWarningOutranksOldFailure) {
  EXPECT_EQ(get_uptime(build_incident({{72h, v1::TRIGGER_EARLY_WARNING}, {1h}})), 72h);
  EXPECT_EQ(get_uptime(build_incident({{72h, v1::TRIGGER_EARLY_WARNING}, {1h}}, {}, v1::ENDING_AFTER_REPORT)), 1h);
}

TEST(LastIncident, FailureOutranksWarningAndThrashingOfSameIncident) {
  EXPECT_EQ(get_uptime(build_incident({{1h + 40s, v1::TRIGGER_EARLY_WARNING}, {1h}})), 1h);
  EXPECT_EQ(get_uptime(build_incident({{1h - 40s, v1::TRIGGER_THRASHING}, {1h}})), 1h);
}

TEST(LastIncident, FirstFailureGetsEndingOfFatalOne) {
  const v1::Report report =
      build_incident({{.uptime = 1h, .resource = v1::RESOURCE_FILE_DESCRIPTORS, .thread = "acceptor"},
                      {.uptime = 1h + 50s, .resource = v1::RESOURCE_DIRECT_MEMORY, .thread = "reader"},
                      {.uptime = 1h + 100s, .holder = "A.b", .is_fatal = true}});
  EXPECT_EQ(report.resource(), v1::RESOURCE_FILE_DESCRIPTORS);
  EXPECT_EQ(report.ending(), v1::ENDING_AFTER_REPORT);
  EXPECT_THAT(list_related_failures(report), ElementsAre("1 x reader", "1 x main"));
}

TEST(LastIncident, UnrelatedCaughtErrorDoesNotHideFatalOne) {
  for (const ReportSummary& earlier : {ReportSummary{.uptime = 50min, .holder = "A.b"},
                                       {.uptime = 1h - 20s, .verdict = v1::VERDICT_SPIKE},
                                       {.uptime = 1h - 1s, .verdict = v1::VERDICT_OVERSIZED_REQUEST}}) {
    const v1::Report report = build_incident({earlier, {.uptime = 1h, .is_draft = true, .is_fatal = true}},
                                             {{earlier.uptime - 1ms, "main"}, {1h - 1ms, "main"}});
    EXPECT_EQ(get_uptime(report), 1h);
    EXPECT_THAT(list_related_failures(report), IsEmpty());
  }
}

TEST(LastIncident, ShowsBestDiagnosisUnderFirstFailure) {
  const v1::Report report = build_incident({{.uptime = 1h, .thread = "task", .is_draft = true},
                                            {.uptime = 1h + 5s, .holder = "A.b"},
                                            {.uptime = 1h + 9s, .holder = "A.c"}});
  EXPECT_EQ(get_uptime(report), 1h);
  EXPECT_EQ(report.failure().thread(), "task");
  EXPECT_EQ(report.suspects(0).holder(), "A.b");
  EXPECT_FALSE(report.draft());
}

TEST(LastIncident, RecognizesDraftByNote) {
  std::vector<v1::Report> reports{to_report({1s}), to_report({.uptime = 2s, .verdict = v1::VERDICT_UNDERSIZED})};
  reports[0].add_notes("The holders are missing: the heap snapshot did not finish.");
  EXPECT_EQ(LastIncident(reports, v1::ENDING_UNKNOWN).build_report()->verdict(), v1::VERDICT_UNDERSIZED);
}

TEST(LastIncident, CountsEachLaterFailureOnce) {
  const v1::Report report = build_incident(
      {{.uptime = 1h, .thread = "task-1"}, {.uptime = 1h + 9s, .thread = "executor-heartbeater", .is_fatal = true}},
      {{10min, "task-1"},
       {1h - 2s, "task-1"},
       {1h - 1s, "task-2"},
       {1h + 1s, "task-3"},
       {1h + 8s, "executor-heartb"},
       {2h, "task-4"}});
  EXPECT_THAT(list_related_failures(report), ElementsAre("2 x task-2", "1 x executor-heartbeater"));
}

TEST(ClearedWarning, DependsOnWarningsOfLaterState) {
  const v1::Report warning = to_report({1h, v1::TRIGGER_EARLY_WARNING});
  v1::Report state = to_report({2h, v1::TRIGGER_PERIODIC});
  EXPECT_FALSE(is_cleared_warning(warning, state));
  state.set_warnings_known(true);
  EXPECT_TRUE(is_cleared_warning(warning, state));
  EXPECT_FALSE(is_cleared_warning(to_report({1h}), state));
  EXPECT_FALSE(is_cleared_warning(to_report({3h, v1::TRIGGER_EARLY_WARNING}), state));
  state.add_warnings(v1::RESOURCE_HEAP);
  EXPECT_FALSE(is_cleared_warning(warning, state));
}

TEST(ClearedWarning, DependsOnVerdictOfOlderAgentsState) {
  EXPECT_TRUE(is_cleared_warning(to_report({1h, v1::TRIGGER_EARLY_WARNING}),
                                 to_report({2h, v1::TRIGGER_PERIODIC, v1::RESOURCE_HEAP, v1::VERDICT_HEALTHY})));
}

}  // namespace
}  // namespace jvmwatch
