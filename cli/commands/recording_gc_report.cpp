#include "cli/commands/recording_gc_report.h"

#include <optional>
#include <utility>

#include "analysis/gc/gc_analysis.h"
#include "analysis/history/gc_history.h"
#include "base/error.h"
#include "cli/attach/target.h"
#include "cli/commands/empty_selection.h"
#include "cli/output/console.h"
#include "storage/history/run_reader.h"

namespace jvmwatch {

v1::GcReport analyze_recording(const std::string& target, const TimeRange& range) {
  const Spinner spinner("reading the recording");
  const std::string path = resolve_recording_path(target);
  const RunReader reader(path);
  std::optional<GcAnalysis> analysis(std::in_place);
  const auto add_event = [&](const v1::Event& event) { analysis->add_event(event); };
  RunSelection selection = reader.read_range(add_event, range);
  if (!selection.get_period()) throw_error("{} {}", target, describe_empty_selection(path, reader, range));
  // After a step of the clock, the matching events may have gaps, which would falsify the rates.
  if (range.has_wall_clock_bound() && selection.has_clock_step) {
    analysis.emplace();
    selection = reader.read_range(add_event, reader.convert_to_ages(*selection.get_period()));
  }
  for (const std::string& warning : selection.summary.warnings) print_diagnostic(warning);
  v1::GcReport report = analysis->build_report(selection.summary.run);
  if (selection.downsampled_period) extend_gc_report(report, selection.intervals, *selection.downsampled_period);
  const v1::Period period = selection.get_period().value_or(v1::Period());
  report.set_start_unix_nanos(period.start_unix_nanos());
  report.set_end_unix_nanos(period.end_unix_nanos());
  return report;
}

}  // namespace jvmwatch
