#include "exporters/text/report_text.h"

#include <gmock/gmock.h>

#include <format>

#include "base/time.h"
#include "exporters/text/stack_text.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kReportTime = 1'799'291'564'000'000'000;  // 2027-01-07 03:12:44 UTC

void add_frames(Frames& frames, int count, const std::string& class_name, v1::ClassOrigin origin) {
  for (int i = 0; i < count; ++i) {
    v1::StackFrame& frame = *frames.Add();
    frame.set_class_name(class_name);
    frame.set_method(std::format("m{}", i));
    frame.set_origin(origin);
  }
}

Frames make_deep_stack() {
  Frames frames;
  add_frames(frames, 3, "java.util.HashMap", v1::CLASS_ORIGIN_JDK);
  add_frames(frames, 200, "org.hibernate.internal.Loader", v1::CLASS_ORIGIN_LIBRARY);
  add_frames(frames, 100, "org.springframework.aop.Proxy", v1::CLASS_ORIGIN_LIBRARY);
  add_frames(frames, 1, "com.acme.Login$$Lambda/0x1", v1::CLASS_ORIGIN_APPLICATION);
  add_frames(frames, 1, "com.acme.Login", v1::CLASS_ORIGIN_APPLICATION);
  add_frames(frames, 40, "org.apache.catalina.Valve", v1::CLASS_ORIGIN_LIBRARY);
  add_frames(frames, 30, "com.acme.Filter", v1::CLASS_ORIGIN_APPLICATION);
  return frames;
}

std::string make_paragraph(std::string text, int line_count) {
  for (int i = 0; i < 16 * line_count; ++i) text += " word";
  return text;
}

// Every part is longer than the short form allows.
v1::Report make_long_report(v1::Verdict verdict, v1::Trigger trigger, int paragraph_lines) {
  v1::Report report;
  report.set_headline("out of Java heap (limit 512 MiB, -Xmx)");
  report.set_resource(v1::RESOURCE_HEAP);
  report.set_verdict(verdict);
  report.set_trigger(trigger);
  report.set_ending(v1::ENDING_UNCLEAN);
  report.set_time_unix_nanos(kReportTime);
  report.set_exhaustion_seconds(86'400);
  report.mutable_trend()->set_shape(v1::Trend::GROWING);
  report.mutable_trend()->set_duration_nanos(to_nanos(4h));
  report.mutable_trend()->set_growth(100);
  report.mutable_account()->set_resident_bytes(1);
  if (trigger == v1::TRIGGER_EXHAUSTION) *report.mutable_failure()->mutable_frames() = make_deep_stack();
  for (int i = 0; i < 20; ++i) {
    report.add_evidence(make_paragraph("Evidence\n", paragraph_lines));
    report.add_advice(make_paragraph("Bound it.", paragraph_lines));
    report.add_notes(make_paragraph("Missing.", paragraph_lines));
    report.add_findings()->set_severity(v1::SEVERITY_CRITICAL);
    v1::RelatedFailure& failure = *report.add_related_failures();
    failure.set_description("Java heap space");
    failure.set_thread("heartbeat");
    failure.set_count(8);
    v1::Suspect& suspect = *report.add_suspects();
    suspect.set_holder("com.acme.Sessions.field17");
    suspect.set_threads(100);
    *suspect.mutable_trend() = report.trend();
    for (int step = 0; step < 30; ++step) {
      suspect.add_path()->set_name(std::format("com.acme.Sessions.field{}", step));
      suspect.add_other_path()->set_name("com.acme.Other.field");
    }
    for (int site = 0; site < 3; ++site) {
      *suspect.add_consumers()->mutable_frames() = make_deep_stack();
      *suspect.add_allocation_stacks()->mutable_frames() = make_deep_stack();
      suspect.mutable_allocation_stacks(site)->mutable_frames(2)->set_method(std::format("put{}", site));
      suspect.mutable_allocation_stacks(site)->set_share(0.33);
    }
  }
  return report;
}

TEST(FoldedStack, ShowsApplicationFrameAtAnyDepth) {
  EXPECT_THAT(
      format_folded_stack(make_deep_stack(), 3),
      ElementsAre("java.util.HashMap.m2", "... 300 frames in org.hibernate, org.springframework", "com.acme.Login.m0"));
  for (size_t max_lines = 3; max_lines < 20; ++max_lines) {
    const std::vector<std::string> lines = format_folded_stack(make_deep_stack(), max_lines);
    EXPECT_THAT(lines, testing::Contains("com.acme.Login.m0"));
    EXPECT_LE(lines.size(), max_lines);
  }
}

TEST(FoldedStack, CountsDroppedFrames) {
  Frames frames;
  add_frames(frames, 3, "org.jooq.Query", v1::CLASS_ORIGIN_LIBRARY);
  add_frames(frames, 1, "Main", v1::CLASS_ORIGIN_APPLICATION);
  frames[1].set_omitted_callers(500);
  frames[3].set_omitted_callers(7);
  EXPECT_THAT(format_folded_stack(frames, 5),
              ElementsAre("org.jooq.Query.m0", "org.jooq.Query.m1", "... 501 frames in org.jooq", "Main.m0",
                          "... 7 frames omitted"));
}

TEST(FoldedStack, ShowsInnermostFramesIfNoneIsApplications) {
  Frames frames;
  add_frames(frames, 9, "java.lang.Thread", v1::CLASS_ORIGIN_UNKNOWN);
  EXPECT_THAT(format_folded_stack(frames, 2), ElementsAre("java.lang.Thread.m0", "java.lang.Thread.m1"));
}

TEST(ReportText, LongestFailureHasEssentialsWithinLineLimit) {
  for (const int paragraph_lines : {0, 1, 2, 3, 50}) {
    const v1::Report report = make_long_report(v1::VERDICT_OVERLOAD, v1::TRIGGER_EXHAUSTION, paragraph_lines);
    const std::string text = format_report(report, ReportLength::kShort);
    EXPECT_LE(std::ranges::count(text, '\n'), 29) << text;
    for (const char* expected :
         {"jvmwatch: out of Java heap at 2027-01-07 03:12:44 UTC (limit 512 MiB, -Xmx). Verdict: OVERLOAD\n",
          "The growth began at about 2027-01-06 23:12:44 UTC.\n", "com.acme.Sessions.field17", "100 threads",
          "com.acme.Login.m0", "What to do: Bound it.", "followed by   8 x Java heap space on thread \"heartbeat\""}) {
      EXPECT_THAT(text, HasSubstr(expected));
    }
    EXPECT_THAT(format_report(report, ReportLength::kFull), HasSubstr("Suspect 5:"));
  }
}

TEST(ReportText, LongestHealthyReportIsWithinLineLimit) {
  for (const v1::Verdict verdict : {v1::VERDICT_HEALTHY, v1::VERDICT_INCONCLUSIVE}) {
    for (const int paragraph_lines : {0, 1, 2, 3, 50}) {
      v1::Report report = make_long_report(verdict, v1::TRIGGER_REQUEST, paragraph_lines);
      report.set_ending(v1::ENDING_UNKNOWN);
      report.set_resource(v1::RESOURCE_NATIVE);
      const std::string text = format_report(report, ReportLength::kShort);
      EXPECT_LE(std::ranges::count(text, '\n'), 14) << text;
      EXPECT_THAT(text, HasSubstr("critical:"));
    }
  }
}

TEST(ReportText, ForecastsExhaustionOnlyIfFinite) {
  v1::Report report = make_long_report(v1::VERDICT_LEAK, v1::TRIGGER_EARLY_WARNING, 1);
  EXPECT_THAT(format_report(report, ReportLength::kShort), HasSubstr("to run out at 2027-01-08 03:12:44 UTC."));
  report.set_exhaustion_seconds(std::numeric_limits<double>::infinity());
  EXPECT_THAT(format_report(report, ReportLength::kShort), Not(HasSubstr("to run out")));
}

TEST(ReportText, LabelsStacksByResource) {
  v1::Report report = make_long_report(v1::VERDICT_LEAK, v1::TRIGGER_EXHAUSTION, 1);
  report.set_resource(v1::RESOURCE_FILE_DESCRIPTORS);
  EXPECT_THAT(format_report(report, ReportLength::kShort), HasSubstr("opened at"));
  report.set_resource(v1::RESOURCE_MEMORY_MAPPINGS);
  EXPECT_THAT(format_report(report, ReportLength::kShort), HasSubstr("mapped at"));
}

TEST(ReportText, NativeFramesPrecedeJavaStack) {
  v1::Report report;
  report.set_resource(v1::RESOURCE_NATIVE);
  report.set_verdict(v1::VERDICT_LEAK);
  v1::AllocationSite& site = *report.add_suspects()->add_allocation_stacks();
  site.set_library("libz\n.so");
  for (const std::string& function : {std::string(), std::string(500, 'f'), std::string("mid"), std::string("outer")}) {
    v1::NativeFrame& frame = *site.add_native_frames();
    frame.set_library(site.library());
    frame.set_function(function);
    frame.set_offset(0x1a2b);
  }
  *site.mutable_frames() = make_deep_stack();
  const std::string text = format_report(report, ReportLength::kShort, {});
  EXPECT_THAT(text,
              HasSubstr(std::format("allocated at  {}... (libz\\u000a.so)\n{:16}mid (", std::string(80, 'f'), "")));
  EXPECT_THAT(text, testing::AllOf(HasSubstr("com.acme.Login.m0"), Not(HasSubstr("outer"))));
  EXPECT_THAT(format_report(report, ReportLength::kFull, {}), HasSubstr("allocated at  libz\\u000a.so+0x1a2b\n"));
}

}  // namespace
}  // namespace jvmwatch
