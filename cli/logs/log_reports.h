#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/crash/crash_log_parser.h"
#include "cli/logs/log_input.h"
#include "cli/logs/log_lines.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// Finds the reports of log=json in a log of any size. A report may have other text around it, its members in any order,
// and be a member or a quoted string in a log shipper's JSON.
class LogReportFinder {
 public:
  explicit LogReportFinder(const std::string& path = "") : crash_parser_(path) {}
  LogReportFinder(const LogReportFinder&) = delete;

  void add_bytes(std::string_view bytes) { splitter_.add_bytes(bytes); }

  // Call once, at the end of the log. Returns the last incident of the run that has the newest report, or else explains
  // the JVM's crash log. Throws if there is neither, or if a newer version wrote it. `source` names the log.
  v1::Report select_report(std::string_view source);

 private:
  void add_line(const LogLine& log_line);

  // Keeps the end of a long line, because a report follows any unterminated output of the application.
  LogLineSplitter splitter_{std::bind_front(&LogReportFinder::add_line, this), {.keeps_end = true}};
  CrashLogParser crash_parser_;
  std::deque<v1::Report> reports_;  // The newest ones, oldest first
  size_t report_count_ = 0;
  size_t damaged_line_number_ = 0;  // Of the last incomplete report
  bool has_text_report_ = false;
};

// Reads a report file, the output of --json, or a log, each of which may be gzipped. The path "-" means stdin.
v1::Report read_report_or_log(const std::string& path);
v1::Report read_report_or_log(LogInput& input);

}  // namespace jvmwatch
