#include "cli/commands/report_command.h"

#include <algorithm>
#include <filesystem>

#include "analysis/gc/timeline.h"
#include "analysis/history/history_summary.h"
#include "analysis/history/interval_builder.h"
#include "analysis/memory/report.h"
#include "base/error.h"
#include "cli/attach/agent_client.h"
#include "cli/attach/pause_notice.h"
#include "cli/attach/target.h"
#include "cli/logs/crash_logs.h"
#include "cli/logs/log_reports.h"
#include "cli/output/console.h"
#include "cli/output/html.h"
#include "cli/output/json.h"
#include "cli/output/output_file.h"
#include "exporters/text/report_text.h"
#include "storage/history/run_reader.h"
#include "storage/reports/saved_run.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr Duration kReportRequestTimeout = 10min;

// The data derived from a run's events and history. Empty if the disk budget has deleted them but kept the reports.
struct Recording {
  explicit Recording(const std::string& directory, LastIncident* incident = nullptr) {
    const auto is_recording_name = [](std::string_view name) {
      return is_segment_name(name) || name == kHistoryFileName;
    };
    if (list_matching_paths(directory, is_recording_name).empty()) return;
    const RunReader reader(directory);
    const RunSelection saved = reader.select_intervals();
    const v1::HistoryInterval* last_interval = nullptr;
    for (const v1::HistoryInterval& interval : saved.intervals) {
      if (interval.period().start_uptime_nanos() >= saved.downsampled_period->end_uptime_nanos()) break;
      history.add_interval(interval);
      last_interval = &interval;
    }
    const auto add_event = [&](const v1::Event& event) {
      if (incident != nullptr) incident->add_event(event);
      timeline.add_event(event);
      if (last_interval == nullptr || !is_event_counted(event, *last_interval)) history.add_event(event);
      has_vm_exit = has_vm_exit || event.has_vm_exit();
    };
    selection = reader.read_range(add_event);
    run = selection.summary.run;
  }

  void add_charts(v1::Report& report) const {
    timeline.copy_to(*report.mutable_timeline());
    if (!selection.downsampled_period) return;
    extend_timeline(*report.mutable_timeline(), selection.intervals, *selection.downsampled_period);
    *report.mutable_history() = summarize_history(selection.intervals, *selection.downsampled_period);
  }

  // For a run that was too short to write a report or a state file, or whose files the disk budget has deleted.
  v1::Report build_report() const {
    Evidence evidence{.history = history};
    *evidence.base_report.mutable_run() = run;
    evidence.base_report.set_trigger(v1::TRIGGER_PERIODIC);
    evidence.base_report.add_notes("The run left no report, so this is based only on its recording.");
    v1::Limit& heap = evidence.limits[v1::RESOURCE_HEAP];
    heap.set_value(run.max_heap_bytes());
    heap.set_setting("-Xmx");
    heap.set_used(history.compute_live_set().get_last_value());
    return make_report(evidence);
  }

  v1::Run run;
  RunSelection selection;
  Timeline timeline;
  History history;
  bool has_vm_exit = false;
};

v1::Report load_directory_report(const std::string& path) {
  const SavedRun saved(resolve_run_directory(path));
  LastIncident incident = saved.find_last_incident();
  const Recording recording(saved.directory, &incident);
  const bool has_files = saved.state || !saved.reports.empty();
  if (!has_files && recording.run.pid() == 0 && !saved.errors.empty()) throw_error("{}", saved.errors.front());
  for (const std::string& error : saved.errors) print_diagnostic("skipped a file: " + error);
  v1::Report report =
      saved.select_report(incident, recording.has_vm_exit, has_files ? v1::Report() : recording.build_report());
  recording.add_charts(report);
  return report;
}

v1::Report request_process_report(pid_t pid, const ReportArguments& arguments) {
  const bool with_timeline = !arguments.html_path.empty();
  announce_long_pause(pid, false, kReportRequestTimeout);
  auto report = send_agent_request<v1::Report>(pid, v1::ReportRequest(), kReportRequestTimeout);
  if (!with_timeline && !arguments.use_json && !arguments.is_verbose) return report;
  try {
    const std::string directory = resolve_recording_path(std::to_string(pid));
    if (with_timeline) {
      Recording(directory).add_charts(report);
    } else if (const RunSelection saved = RunReader(directory).select_intervals(); saved.downsampled_period) {
      *report.mutable_history() = summarize_history(saved.intervals, *saved.downsampled_period);
    }
  } catch (const std::runtime_error& error) {
    if (with_timeline) print_diagnostic(std::format("the page has no timeline: {}", error.what()));
  }
  return report;
}

v1::Report load_file_report(const std::string& path, bool with_timeline) {
  v1::Report report = read_report_or_log(path);
  if (!with_timeline || report.run().start_unix_nanos() == 0 || !std::filesystem::is_regular_file(path)) return report;
  const Recording recording(std::filesystem::absolute(path).parent_path());
  if (recording.run.start_unix_nanos() == report.run().start_unix_nanos()) recording.add_charts(report);
  return report;
}

v1::Report find_report(const ReportArguments& arguments) {
  const Spinner spinner("collecting evidence");
  if (arguments.targets.size() > 1) return read_crash_logs(arguments.targets);
  const std::string& target = arguments.targets.front();
  if (const auto pid = parse_target_pid(target)) return request_process_report(*pid, arguments);
  if (target == "-" || (std::filesystem::exists(target) && !std::filesystem::is_directory(target)))
    return load_file_report(target, !arguments.html_path.empty());
  return load_directory_report(target);
}

}  // namespace

void run_report(const ReportArguments& arguments) {
  std::vector<std::string> input_paths = arguments.targets;
  std::ranges::replace(input_paths, std::string("-"), std::string("/dev/stdin"));
  check_output_paths({arguments.html_path}, input_paths);
  const v1::Report report = find_report(arguments);
  write_html(arguments.html_path, report);
  if (arguments.use_json) return write_stdout(to_json(report));
  const Style style = detect_stdout_style();
  if (arguments.is_verbose) return write_stdout(format_report(report, ReportLength::kFull, style));
  write_stdout(format_report(report, ReportLength::kShort, style) +
               style.format_dim("Add --verbose for the full report.") + '\n');
}

}  // namespace jvmwatch
