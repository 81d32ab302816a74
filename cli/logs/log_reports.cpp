#include "cli/logs/log_reports.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <format>

#include "analysis/crash/crash_report.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/output/json.h"
#include "storage/reports/saved_run.h"

namespace jvmwatch {
namespace {

// Every report has this member. In a quoted report, a backslash follows the name.
constexpr std::string_view kReportKey = "\"format_version\"";
constexpr std::string_view kQuotedReportKey = "format_version\\";
constexpr int kMaxQuotingDepth = 3;
constexpr size_t kMaxKeptReports = 256;

std::optional<v1::Report> parse_json_report(std::string_view json) {
  try {
    v1::Report report;
    from_json(std::string(json), report);
    if (report.format_version() != 0 && report.verdict() != v1::VERDICT_UNKNOWN) return report;
    return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

// Returns the innermost JSON object around the member at `key_index`, or an empty string. The scan goes outward from
// the key, because the text around the object may have unbalanced quotes and braces.
std::string_view find_enclosing_object(std::string_view text, size_t key_index) {
  size_t start = key_index;
  bool is_in_string = false;
  for (int depth = 1; depth > 0;) {
    if (start-- == 0) return {};
    if (text[start] == '"') {
      const size_t backslash_count = start - (text.substr(0, start).find_last_not_of('\\') + 1);
      is_in_string = is_in_string != (backslash_count % 2 == 0);
    } else if (!is_in_string) {
      depth += text[start] == '}' ? 1 : text[start] == '{' ? -1 : 0;
    }
  }
  int depth = 1;
  for (size_t end = key_index; end < text.size(); ++end) {
    if (text[end] == '"') end = find_json_string_end(text, end);
    if (end == text.npos) break;
    depth += text[end] == '{' ? 1 : text[end] == '}' ? -1 : 0;
    if (depth == 0) return text.substr(start, end + 1 - start);
  }
  return {};
}

// Returns the decoded JSON string that contains `index`, or an empty string.
std::string decode_enclosing_string(std::string_view text, size_t index) {
  size_t start = text.rfind('"', index);
  while (start != text.npos && start > 0 && text[start - 1] == '\\') start = text.rfind('"', start - 1);
  const size_t end = start == text.npos ? start : find_json_string_end(text, start);
  google::protobuf::Value value;
  const bool is_valid =
      end != text.npos &&
      google::protobuf::util::JsonStringToMessage(to_valid_utf8(text.substr(start, end + 1 - start)), &value).ok();
  return is_valid ? value.string_value() : "";
}

std::optional<v1::Report> find_report_in_line(std::string_view line, int quoting_depth = 0) {
  if (const size_t index = line.rfind(kReportKey); index != line.npos) {
    if (auto report = parse_json_report(find_enclosing_object(line, index))) return report;
  }
  const size_t index = line.rfind(kQuotedReportKey);
  if (index == line.npos || quoting_depth == kMaxQuotingDepth) return std::nullopt;
  return find_report_in_line(decode_enclosing_string(line, index), quoting_depth + 1);
}

bool is_same_run(const v1::Report& first, const v1::Report& second) {
  return first.run().pid() == second.run().pid() && first.run().start_unix_nanos() == second.run().start_unix_nanos();
}

std::optional<v1::Report> parse_whole_report(std::string_view bytes, std::string_view source) {
  v1::Report binary;
  const google::protobuf::LogSilencer silencer;  // Text can parse as a string field that is invalid UTF-8
  if (binary.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && is_valid_report(binary, source))
    return binary;
  auto report = trim_whitespace(bytes).starts_with('{') ? parse_json_report(bytes) : std::nullopt;
  return report && is_valid_report(*report, source) ? report : std::nullopt;
}

}  // namespace

void LogReportFinder::add_line(const LogLine& log_line) {
  const std::string_view line = log_line.text;
  crash_parser_.add_line(line);
  if (!line.contains("format_version")) {
    has_text_report_ = has_text_report_ || (line.contains("jvmwatch: ") && line.contains(". Verdict: "));
    return;
  }
  std::optional<v1::Report> report = find_report_in_line(line);
  if (!report) {
    if (line.contains("jvmwatch")) damaged_line_number_ = log_line.number;
    return;
  }
  // The logs of several containers are not in order, and one log can have a line twice.
  const auto position = std::ranges::upper_bound(reports_, report->time_unix_nanos(), {}, &v1::Report::time_unix_nanos);
  if (position != reports_.begin() && position[-1].time_unix_nanos() == report->time_unix_nanos() &&
      is_same_run(position[-1], *report)) {
    if (position[-1].draft()) position[-1] = std::move(*report);
    return;
  }
  reports_.insert(position, std::move(*report));
  ++report_count_;
  if (reports_.size() > kMaxKeptReports) reports_.pop_front();
}

v1::Report LogReportFinder::select_report(std::string_view source) {
  splitter_.finish();
  const std::deque<CrashLog> crashes = crash_parser_.take_logs();
  std::optional<v1::Report> crash_report;
  if (!crashes.empty()) crash_report = explain_crashes({crashes.begin(), crashes.end()});
  if (crash_report && reports_.empty()) {
    if (has_text_report_)
      crash_report->add_notes("The log also has a report of the agent; search it for \"Verdict:\".");
    return *crash_report;
  }
  if (reports_.empty() && damaged_line_number_ != 0)
    throw_error("{}: the report on line {} is truncated or damaged", source, damaged_line_number_);
  if (reports_.empty() && has_text_report_)
    throw_error("{} has a report only as text; the agent prints reports that can be read with log=json", source);
  if (reports_.empty() || !is_valid_report(reports_.back(), source))
    throw_error("{} is not a jvmwatch report, nor a log with a report from log=json, nor a crash log", source);

  std::vector<v1::Report> run_reports;
  std::ranges::copy_if(reports_, std::back_inserter(run_reports),
                       [&](const v1::Report& other) { return is_same_run(other, reports_.back()); });
  v1::Report report = *LastIncident(run_reports, v1::ENDING_UNKNOWN).build_report();
  if (report_count_ > 1) report.add_notes(std::format("The log has {} reports.", format_count(report_count_)));
  if (crash_report) report.add_notes(std::format("The log also has a crash: {}.", crash_report->headline()));
  if (damaged_line_number_ != 0)
    report.add_notes(std::format("The report on line {} of the log is truncated or damaged.", damaged_line_number_));
  return report;
}

v1::Report read_report_or_log(const std::string& path) {
  LogInput input(path);
  return read_report_or_log(input);
}

v1::Report read_report_or_log(LogInput& input) {
  const std::string& source = input.get_name();
  std::string head;
  std::string_view bytes;
  while (head.size() <= kMaxReportFileBytes && !(bytes = input.read_chunk()).empty()) head += bytes;
  if (auto report = bytes.empty() ? parse_whole_report(head, source) : std::nullopt) return *report;

  LogReportFinder finder(source);
  for (bytes = head; !bytes.empty(); bytes = input.read_chunk()) finder.add_bytes(bytes);
  return finder.select_report(source);
}

}  // namespace jvmwatch
