#include "cli/logs/log_reports.h"

#include <gmock/gmock.h>

#include <format>

#include "base/json_text.h"
#include "exporters/json/report_line.h"

namespace jvmwatch {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kLoggedHeadline = "out of \"heap\" }{ \\n é\\";

std::string make_report_line(int pid = 1, int64_t time_nanos = 1, const std::string& headline = kLoggedHeadline) {
  v1::Report report;
  report.set_format_version(1);
  report.set_verdict(v1::VERDICT_LEAK);
  report.set_trigger(v1::TRIGGER_EXHAUSTION);
  report.set_headline(headline);
  report.set_time_unix_nanos(time_nanos);
  report.mutable_run()->set_pid(pid);
  return format_report_line(report, "");
}

std::string quote_log_text(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

v1::Report find_logged_report(std::string_view log) {
  LogReportFinder finder;
  for (size_t i = 0; i < log.size(); i += 7) finder.add_bytes(log.substr(i, 7));
  return finder.select_report("log");
}

TEST(LogReportFinder, IgnoresSurroundingText) {
  const std::string line = make_report_line();
  for (const std::string& log : {
           line,
           "\xEF\xBB\xBF" + line + "\r\n",
           "{\"format_version\":3}\n\x1b[36mapp-1  | \x1b[0m" + line + "\nlast {\n",
           "[pod/a/b] 2027-01-07T03:12:44Z Exception in thread \"main { " + line + " more } \"\n",
           R"({"jsonPayload":)" + line + R"(,"severity":"ERROR"})",
           R"({"line":)" + quote_log_text(R"({"log":)" + quote_log_text(line) + "}") + "}",
       }) {
    EXPECT_EQ(find_logged_report(log).headline(), kLoggedHeadline) << log;
  }
}

TEST(LogReportFinder, JoinsPartialLinesAtEveryOffset) {
  const std::string line = make_report_line();
  for (size_t i = 1; i < line.size(); ++i) {
    const std::string head = line.substr(0, i), tail = line.substr(i);
    const std::string cri = std::format("T stderr P {}\r\nT stdout F other\r\nT stderr F {}\r\n", head, tail);
    EXPECT_EQ(find_logged_report(cri).headline(), kLoggedHeadline) << cri;
    if ((tail[0] & 0xC0) == 0x80) continue;
    const auto format_entry = [](const std::string& text, std::string_view stream) {
      return std::format(R"({{"log":{},"stream":"{}","time":"T"}})", quote_log_text(text), stream) + '\n';
    };
    const std::string docker =
        format_entry(head, "stderr") + format_entry("other\n", "stdout") + format_entry(tail + '\n', "stderr");
    EXPECT_EQ(find_logged_report(docker).headline(), kLoggedHeadline) << docker;
  }
}

TEST(LogReportFinder, SelectsNewestRun) {
  const std::string newest = make_report_line(2, 20, "newest") + '\n';
  const v1::Report report = find_logged_report(newest + make_report_line(1, 10) + '\n' + newest);
  EXPECT_EQ(report.headline(), "newest");
  EXPECT_THAT(report.notes(), testing::ElementsAre("The log has 2 reports."));
}

TEST(LogReportFinder, NamesCauseIfThereIsNoReport) {
  const auto expect_error = [](const std::string& log, const char* expected) {
    EXPECT_THAT([&] { find_logged_report(log); }, ThrowsMessage<std::runtime_error>(HasSubstr(expected)));
  };
  const std::string line = make_report_line();
  expect_error("", "nor a log with a report");
  expect_error("first\n" + line.substr(0, line.size() - 5), "line 2 is truncated");
  expect_error("jvmwatch: out of Java heap. Verdict: LEAK\n", "only as text");
  expect_error(R"({"format_version":2,"verdict":"VERDICT_LEAK"})", "newer jvmwatch");
}

}  // namespace
}  // namespace jvmwatch
