#include "storage/reports/saved_run.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/memory/report.h"
#include "analysis/memory/resources.h"
#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "os/file.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr Duration kMaxReportAge = 10min;

v1::Ending determine_exit_kind(const SavedRun& run, const std::optional<v1::Report>& incident, bool has_vm_exit) {
  if (incident && incident->ending() == v1::ENDING_AFTER_REPORT) return v1::ENDING_AFTER_REPORT;
  if (run.state && run.state->ending() != v1::ENDING_UNKNOWN) return run.state->ending();
  if (has_vm_exit) return v1::ENDING_ORDERLY;
  if (!run.state && incident && incident->trigger() == v1::TRIGGER_EXHAUSTION) return v1::ENDING_UNKNOWN;
  return is_run_active(open_file(run.directory, O_RDONLY | O_DIRECTORY)) ? v1::ENDING_UNKNOWN : v1::ENDING_UNCLEAN;
}

}  // namespace

bool is_valid_report(const v1::Report& report, std::string_view source) {
  if (report.verdict() == v1::VERDICT_UNKNOWN || report.format_version() == 0) return false;
  if (report.format_version() > kReportFormatVersion) throw_error("{} was written by a newer jvmwatch", source);
  return true;
}

v1::Report read_report(const std::string& path) {
  v1::Report report;
  if (!report.ParseFromString(read_maybe_gzipped(path, kMaxReportFileBytes)) || !is_valid_report(report, path))
    throw_error("{} is not a jvmwatch report", path);
  return report;
}

SavedRun::SavedRun(std::string run_directory, size_t max_report_count) : directory(std::move(run_directory)) {
  const auto try_read_report = [&](const std::string& path) -> std::optional<v1::Report> {
    try {
      return read_report(path);
    } catch (const std::runtime_error& error) {
      errors.emplace_back(error.what());
      return std::nullopt;
    }
  };
  const std::vector<std::string> paths = list_matching_paths(directory, is_report_name);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (i != 0 && paths.size() - i >= max_report_count) continue;
    if (auto report = try_read_report(paths[i])) {
      reports.push_back(std::move(*report));
      report_names.push_back(paths[i].substr(paths[i].rfind('/') + 1));
    }
  }
  const std::string state_path = std::format("{}/{}", directory, kStateFileName);
  if (access(state_path.c_str(), F_OK) == 0) state = try_read_report(state_path);
}

// Prefers the last incident to the state file, unless the state supersedes an early warning or the JVM ran for more
// than kMaxReportAge after the incident and was then killed.
v1::Report SavedRun::select_report(const LastIncident& incident, bool has_vm_exit, const v1::Report& fallback) const {
  const std::optional<v1::Report> best = incident.build_report();
  const v1::Ending exit_kind = determine_exit_kind(*this, best, has_vm_exit);
  const Duration time_since_report =
      state && best ? from_nanos<Uptime>(state->uptime_nanos()) - incident.get_last_report_time() : 0ns;
  const bool is_cleared = state && best && is_cleared_warning(*best, *state);
  const bool is_outdated = time_since_report > 0s && best->trigger() == v1::TRIGGER_EARLY_WARNING &&
                           state->verdict() == v1::VERDICT_LEAK && !state->suspects().empty() &&
                           !state->suspects(0).holder().empty();
  const bool should_use_state =
      !best || is_cleared || is_outdated || (exit_kind == v1::ENDING_UNCLEAN && time_since_report > kMaxReportAge);
  v1::Report report = !should_use_state ? *best : state ? *state : fallback;
  if (is_cleared) {
    // First, so that the short form includes it.
    report.clear_notes();
    report.add_notes(std::format("The early warning on {} at an uptime of {} has cleared.",
                                 get_resource_definition(best->resource()).display_name,
                                 format_duration(from_nanos(best->uptime_nanos()))));
    report.mutable_notes()->MergeFrom(state->notes());
  }
  record_exit_kind(report, exit_kind);
  if (reports.size() > (should_use_state ? 0 : 1))
    report.add_notes(to_valid_utf8(std::format("There are other reports in {}.", directory)));
  return report;
}

}  // namespace jvmwatch
