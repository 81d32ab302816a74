#include "exporters/html/saved_reports.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "exporters/html/page.h"
#include "exporters/json/json_writer.h"
#include "storage/reports/application_runs.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

std::string_view get_base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

v1::SavedReportList list_saved_reports(const ApplicationRuns& runs) {
  v1::SavedReportList list;
  for (const std::string& directory : runs.get_directories()) {
    const std::optional<SavedRun> run = runs.load_run(directory);
    if (!run) continue;
    const auto add_entry = [&](const v1::Report& report, std::string_view name) {
      v1::SavedReport& entry = *list.add_reports();
      entry.set_url(to_valid_utf8(std::format("/report/{}/{}", get_base_name(directory), name)));
      entry.set_time_unix_nanos(report.time_unix_nanos());
      entry.set_headline(report.headline());
      entry.set_resource(report.resource());
      entry.set_verdict(report.verdict());
    };
    if (run->state) add_entry(*run->state, kStateFileName);
    for (size_t i = 0; i < run->reports.size(); ++i) add_entry(run->reports[i], run->report_names[i]);
  }
  std::ranges::sort(*list.mutable_reports(), std::greater(), &v1::SavedReport::time_unix_nanos);
  return list;
}

// This run if it has had an incident, or else the previous one if it ended badly.
std::optional<SavedRun> load_most_relevant_run(const ApplicationRuns& runs, const std::string& run_directory) {
  std::optional<SavedRun> current = runs.load_run(run_directory);
  if (current && !current->reports.empty()) return current;
  std::optional<SavedRun> previous = runs.load_previous_run();
  if (!previous) return current;
  const v1::PreviousRun summary = describe_ended_run(*previous);
  return !summary.resource().empty() || summary.ending() == "unclean" ? previous : current;
}

// `run_name` is only compared with existing names, so no request can name another path.
std::optional<SavedRun> load_named_run(const ApplicationRuns& runs, const std::string& run_directory,
                                       std::string_view run_name) {
  if (run_name.empty()) return load_most_relevant_run(runs, run_directory);
  if (run_name == "current") return runs.load_run(run_directory);
  if (run_name == "previous") return runs.load_previous_run();
  const auto found = std::ranges::find(runs.get_directories(), run_name, get_base_name);
  return found == runs.get_directories().end() ? std::nullopt : runs.load_run(*found);
}

std::optional<v1::Report> select_named_report(const SavedRun& run, std::string_view file_name) {
  if (file_name.empty()) return run.select_report(run.find_last_incident());
  if (file_name == kStateFileName) return run.state;
  const auto found = std::ranges::find(run.report_names, file_name);
  return found == run.report_names.end() ? std::nullopt : std::optional(run.reports[found - run.report_names.begin()]);
}

}  // namespace

HttpResponse build_report_response(const HttpRequest& request, const std::string& run_directory,
                                   const std::string& main) {
  const std::string accept = to_lowercase(request.accept);
  std::string format = accept.contains("application/json") && !accept.contains("text/html") ? "json" : "html";
  if (const auto found = request.query.find("format"); found != request.query.end())
    format = to_lowercase(trim_whitespace(found->second));
  if (format != "html" && format != "json") return make_error_response(400, "Expected format=html or format=json.");
  const auto build_response = [&](const google::protobuf::MessageLite& message) -> HttpResponse {
    if (format == "json") return {"application/json", format_json(message) + '\n'};
    return {"text/html; charset=utf-8", render_html_page(message.GetTypeName(), format_json(message), "null")};
  };

  const ApplicationRuns runs(run_directory.substr(0, run_directory.rfind('/')), main);
  std::vector<std::string_view> segments = split(request.path, '/');  // "", "report", run, file
  const bool is_too_deep = segments.size() > 4;
  segments.resize(4);
  if (segments[2] == "all" && segments[3].empty()) return build_response(list_saved_reports(runs));
  const auto run = is_too_deep ? std::nullopt : load_named_run(runs, run_directory, segments[2]);
  const auto report = run ? select_named_report(*run, segments[3]) : std::nullopt;
  return report ? build_response(*report)
                : make_error_response(404, "There is no such report. /report/all lists the saved ones.");
}

}  // namespace jvmwatch
