#include "exporters/json/report_line.h"

#include <format>
#include <utility>

#include "analysis/jvm/stack_trimming.h"
#include "base/json_text.h"
#include "base/text.h"
#include "exporters/json/json_writer.h"
#include "proto/report_enum_names.h"

namespace jvmwatch {
namespace {

struct ReportLimits {
  int suspects, stacks, frames, list_length;
  size_t string_bytes;
};

// Tried in order. A list can have path steps, sentences, findings or failures.
constexpr ReportLimits kReportLimits[] = {{5, 3, 64, 32, 2000}, {3, 2, 64, 32, 2000}, {3, 2, 24, 16, 1000},
                                          {3, 1, 16, 16, 1000}, {3, 1, 8, 12, 600},   {1, 1, 8, 8, 400},
                                          {1, 1, 3, 3, 200}};
// An escaped byte takes up to six, so the eight strings of the last form always fit.
constexpr size_t kMinimalStringBytes = 200;

template <typename Element>
void keep_first(google::protobuf::RepeatedPtrField<Element>& elements, int max_count) {
  if (elements.size() > max_count) elements.DeleteSubrange(max_count, elements.size() - max_count);
}

// A path with a gap would name a reference that does not exist. Without it, `holder` is shown.
void remove_long_path(google::protobuf::RepeatedPtrField<v1::PathStep>& path, int max_length) {
  if (path.size() > max_length) path.Clear();
  for (v1::PathStep& step : path) keep_first(*step.mutable_hidden(), max_length);
}

void apply_limits(v1::Report& report, const ReportLimits& limits) {
  keep_first(*report.mutable_suspects(), limits.suspects);
  for (v1::Suspect& suspect : *report.mutable_suspects()) {
    remove_long_path(*suspect.mutable_path(), limits.list_length);
    remove_long_path(*suspect.mutable_other_path(), limits.list_length);
    keep_first(*suspect.mutable_allocation_stacks(), limits.stacks);
    keep_first(*suspect.mutable_consumers(), limits.stacks);
    for (auto& site : *suspect.mutable_allocation_stacks()) trim_stack(*site.mutable_frames(), limits.frames);
    for (auto& threads : *suspect.mutable_consumers()) trim_stack(*threads.mutable_frames(), limits.frames);
  }
  if (report.has_failure()) trim_stack(*report.mutable_failure()->mutable_frames(), limits.frames);
  for (auto* sentences : {report.mutable_evidence(), report.mutable_advice(), report.mutable_notes()})
    keep_first(*sentences, limits.list_length);
  keep_first(*report.mutable_findings(), limits.list_length);
  keep_first(*report.mutable_related_failures(), limits.list_length);
}

void keep_only_diagnosis(v1::Report& report) {
  apply_limits(report, {1, 0, 0, 0, 0});
  report.clear_failure();
  report.clear_limit();
  const v1::Run run = std::exchange(*report.mutable_run(), {});
  report.mutable_run()->set_pid(run.pid());
  report.mutable_run()->set_start_unix_nanos(run.start_unix_nanos());
  report.mutable_run()->set_main(run.main());
}

std::string format_summary(const v1::Report& report) {
  std::string text = std::format("{}. Verdict: {}", report.headline(), format_enum(report.verdict()));
  if (report.confidence() == v1::CONFIDENCE_LOW && report.verdict() != v1::VERDICT_INCONCLUSIVE)
    text += " (low confidence)";
  if (!report.suspects().empty() && !report.suspects(0).holder().empty())
    text += ". Held by " + report.suspects(0).holder();
  return text;
}

std::string format_line(const v1::Report& report, const std::string& saved_path, bool is_abridged,
                        size_t max_string_bytes = std::string::npos) {
  std::string line = '{' + format_log_members(from_nanos<UnixTime>(report.time_unix_nanos()),
                                              report.trigger() == v1::TRIGGER_EARLY_WARNING ? "warn" : "error",
                                              truncate_utf8(format_summary(report), max_string_bytes));
  if (!saved_path.empty() && saved_path.size() <= max_string_bytes)
    append_json_string(line += R"(,"path":)", saved_path);
  if (is_abridged) line += R"(,"abridged":true)";
  return line + ',' + format_json(report, {.max_string_bytes = max_string_bytes}).substr(1);
}

}  // namespace

std::string format_report_line(const v1::Report& report, const std::string& saved_path) {
  std::string line;
  const auto fits = [&](const v1::Report& candidate, bool is_abridged, size_t max_string_bytes = std::string::npos) {
    const bool may_fit = max_string_bytes != std::string::npos || candidate.ByteSizeLong() <= kMaxReportLineBytes;
    return may_fit &&
           (line = format_line(candidate, saved_path, is_abridged, max_string_bytes)).size() <= kMaxReportLineBytes;
  };
  if (fits(report, false)) return line;

  // Only pages and JSON show these.
  v1::Report abridged = report;
  abridged.clear_timeline();
  abridged.clear_allocation_sites();
  abridged.clear_threads();
  abridged.clear_heap();
  if (fits(abridged, true)) return line;

  const auto add_note = [&] { abridged.add_notes("Stacks, suspects or sentences were removed to fit a log line."); };
  for (const ReportLimits& limits : kReportLimits) {
    apply_limits(abridged, limits);
    add_note();
    if (fits(abridged, true, limits.string_bytes)) return line;
    abridged.mutable_notes()->RemoveLast();
  }
  keep_only_diagnosis(abridged);
  add_note();
  return format_line(abridged, saved_path, true, kMinimalStringBytes);
}

}  // namespace jvmwatch
