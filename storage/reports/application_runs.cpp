#include "storage/reports/application_runs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "proto/report_enum_names.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxApplicationRuns = 16;
constexpr size_t kMaxReportsPerRun = 8;
constexpr size_t kMaxHolderBytes = 200;
// An orderly exit this soon after a failure is its result: an uncaught error, or a failed liveness probe.
constexpr Duration kMaxExitDelay = 1min;

}  // namespace

ApplicationRuns::ApplicationRuns(const std::string& output_directory, std::string main) : main_(std::move(main)) {
  if (access(output_directory.c_str(), R_OK) != 0) return;
  directories_ = list_matching_paths(output_directory, is_run_directory_name);
  std::ranges::reverse(directories_);
  directories_.resize(std::min(directories_.size(), kMaxApplicationRuns));
}

std::optional<SavedRun> ApplicationRuns::load_run(const std::string& directory) const {
  try {
    // The state file is small, and saves reading the reports of other applications.
    v1::Report state;
    state.ParseFromString(try_read_file(std::format("{}/{}", directory, kStateFileName)).value_or(""));
    if (state.has_run() && state.run().main() != main_) return std::nullopt;
    SavedRun run(directory, kMaxReportsPerRun);
    const v1::Report* report = run.state ? &*run.state : run.reports.empty() ? nullptr : &run.reports.front();
    if (report == nullptr || report->run().main() != main_) return std::nullopt;
    return run;
  } catch (const std::system_error&) {
    return std::nullopt;  // Another user's, or deleted by the disk budget
  }
}

std::optional<SavedRun> ApplicationRuns::load_previous_run() const {
  for (const std::string& directory : directories_) {
    const FileDescriptor descriptor(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!descriptor || is_run_active(descriptor)) continue;
    if (auto run = load_run(directory)) return run;
  }
  return std::nullopt;
}

v1::PreviousRun describe_ended_run(const SavedRun& run) {
  const v1::Report report = run.select_report(run.find_last_incident());
  int64_t last_failure_nanos = 0;
  int64_t end_nanos = run.state ? std::max(run.state->time_unix_nanos(), run.state->exit_unix_nanos()) : 0;
  for (const v1::Report& saved : run.reports) {
    end_nanos = std::max(end_nanos, saved.time_unix_nanos());
    if (saved.trigger() != v1::TRIGGER_EARLY_WARNING)
      last_failure_nanos = std::max(last_failure_nanos, saved.time_unix_nanos());
  }
  const bool is_failure_report =
      report.trigger() == v1::TRIGGER_EXHAUSTION || report.trigger() == v1::TRIGGER_THRASHING;
  const bool is_unhealthy = report.verdict() != v1::VERDICT_HEALTHY && report.verdict() != v1::VERDICT_INCONCLUSIVE;
  const bool has_recent_failure = is_failure_report && (report.ending() == v1::ENDING_AFTER_REPORT ||
                                                        from_nanos(end_nanos - last_failure_nanos) <= kMaxExitDelay);
  v1::PreviousRun previous;
  previous.set_ending(format_enum(report.ending()));
  previous.set_end_unix_nanos(end_nanos);
  if (has_recent_failure || (report.ending() == v1::ENDING_UNCLEAN && (is_failure_report || is_unhealthy))) {
    previous.set_resource(format_enum(report.resource()));
    previous.set_verdict(format_enum(report.verdict()));
    if (!report.suspects().empty()) previous.set_holder(truncate_utf8(report.suspects(0).holder(), kMaxHolderBytes));
  }
  return previous;
}

}  // namespace jvmwatch
