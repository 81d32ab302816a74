#include "exporters/json/json_writer.h"

#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>

#include <limits>

#include "cli/output/json.h"
#include "exporters/json/report_line.h"
#include "jvmwatch/v1/measures.pb.h"
#include "jvmwatch/wire/otlp.pb.h"

namespace jvmwatch {
namespace {

void expect_same_as_libprotobuf(const google::protobuf::MessageLite& message) {
  for (const bool is_indented : {false, true}) {
    google::protobuf::util::JsonPrintOptions options;
    options.preserve_proto_field_names = true;
    options.add_whitespace = is_indented;
    std::string expected;
    ASSERT_TRUE(BinaryToJsonString(get_type_resolver(), "/" + message.GetTypeName(), message.SerializeAsString(),
                                   &expected, options)
                    .ok());
    EXPECT_EQ(format_json(message, {.is_indented = is_indented}) + (is_indented ? "\n" : ""), expected);
  }
}

TEST(FormatJson, MatchesLibprotobuf) {
  v1::Measures measures;
  expect_same_as_libprotobuf(measures);
  measures.mutable_run()->set_pid(-1);
  measures.mutable_run()->set_main("a\"\\\n\x01é");
  measures.mutable_run()->set_collector(v1::COLLECTOR_G1);
  (*measures.mutable_run()->mutable_labels())["key"] = "";
  (*measures.mutable_triage()->mutable_warnings())["heap"] = false;
  measures.mutable_sample();
  measures.set_started_unix_millis(0);
  measures.set_gc_time_ratio(0.25);
  measures.set_gc_time_ratio_5m(-std::numeric_limits<double>::infinity());
  measures.add_pauses()->set_first_fine_bucket(-8);
  measures.add_pauses()->set_kind(static_cast<v1::PauseKind>(7));
  for (const int64_t value : {int64_t{0}, INT64_MIN, INT64_MAX}) measures.add_survivor_bytes_by_age(value);
  for (const char* name : {"", "b"}) measures.add_disabled_features(name);
  ASSERT_TRUE(measures.MergeFromString("\xf8\x7f\x01"));  // An unknown field
  expect_same_as_libprotobuf(measures);

  wire::otlp::HistogramPoint point;
  point.set_count(UINT64_MAX);
  point.add_bounds(1.5);
  point.add_bounds(std::numeric_limits<double>::quiet_NaN());
  expect_same_as_libprotobuf(point);
}

v1::Report make_large_report(const std::string& name, int element_count) {
  v1::Report report;
  report.set_format_version(1);
  report.set_verdict(v1::VERDICT_LEAK);
  report.set_headline(name);
  report.mutable_run()->set_main(name);
  for (int i = 0; i < element_count; ++i) {
    (*report.mutable_run()->mutable_labels())[std::to_string(i)] = name;
    report.add_evidence(name);
    report.add_threads()->set_name(name);
    v1::Suspect& suspect = *report.add_suspects();
    suspect.set_holder("static A.b");
    suspect.set_summary(name);
    v1::AllocationSite& site = *suspect.add_allocation_stacks();
    for (int depth = 0; depth < 64; ++depth) {
      v1::StackFrame& frame = *site.add_frames();
      frame.set_class_name(depth == 40 ? "app.Main" : name);
      frame.set_origin(depth == 40 ? v1::CLASS_ORIGIN_APPLICATION : v1::CLASS_ORIGIN_LIBRARY);
    }
  }
  return report;
}

TEST(FormatReportLine, KeepsSmallReportWhole) {
  const v1::Report report = make_large_report("name", 1);
  v1::Report parsed;
  from_json(format_report_line(report, "/path"), parsed);
  EXPECT_EQ(parsed.SerializeAsString(), report.SerializeAsString());
}

TEST(FormatReportLine, KeepsApplicationFrameOfDeepStacks) {
  const std::string line = format_report_line(make_large_report(std::string(100, 'x'), 20), "");
  EXPECT_LE(line.size(), kMaxReportLineBytes);
  EXPECT_TRUE(line.contains("app.Main") && line.contains(R"("abridged":true)") && line.contains("were removed"));
}

TEST(FormatReportLine, FitsWithAnyNames) {
  for (const size_t name_bytes : {199, 1000, 5000}) {
    const std::string name(name_bytes, '\x01');
    const std::string line = format_report_line(make_large_report(name, 20), name);
    EXPECT_LE(line.size(), kMaxReportLineBytes);
    v1::Report parsed;
    from_json(line, parsed);
    EXPECT_EQ(parsed.suspects(0).holder(), "static A.b");
  }
}

}  // namespace
}  // namespace jvmwatch
