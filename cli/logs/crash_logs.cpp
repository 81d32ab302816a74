#include "cli/logs/crash_logs.h"

#include <format>
#include <utility>

#include "analysis/crash/crash_log_parser.h"
#include "analysis/crash/crash_report.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/logs/log_input.h"

namespace jvmwatch {

v1::Report read_crash_logs(const std::vector<std::string>& paths) {
  std::vector<CrashLog> logs;
  std::vector<std::string> skipped_names;
  for (const std::string& path : paths) {
    LogInput input(path);
    CrashLogParser parser(input.get_name());
    input.read_lines([&](const LogLine& line) { parser.add_line(line.text); });
    const size_t previous_count = logs.size();
    for (CrashLog& log : parser.take_logs()) logs.push_back(std::move(log));
    if (logs.size() == previous_count) skipped_names.push_back(to_valid_utf8(input.get_name()));
  }
  if (logs.empty()) throw_error("none of the {} files is a crash log (hs_err); give anything else alone", paths.size());
  v1::Report report = explain_crashes(std::move(logs));
  if (!skipped_names.empty()) report.add_notes(std::format("No crash log is in {}.", join(skipped_names, ", ")));
  return report;
}

}  // namespace jvmwatch
