#include "cli/commands/events_command.h"

#include <format>

#include "base/units.h"
#include "cli/attach/target.h"
#include "cli/commands/empty_selection.h"
#include "cli/output/console.h"
#include "exporters/json/json_writer.h"
#include "exporters/text/event_text.h"
#include "exporters/text/history_text.h"
#include "storage/history/run_reader.h"

namespace jvmwatch {

void run_events(const EventsArguments& arguments) {
  constexpr size_t kOutputChunkBytes = 64 * kKiB;
  const std::string path = resolve_recording_path(arguments.target);
  const TimeRange& range = arguments.time_range;
  const RunReader reader(path);
  std::string output;
  const auto print_event = [&](const v1::Event& event) {
    if (arguments.use_json) {
      output += format_json(event);
    } else {
      output += format_event(event);
    }
    output += '\n';
    if (output.size() < kOutputChunkBytes) return;
    write_stdout(output);
    output.clear();
  };
  const RunSelection selection = reader.read_range(print_event, range);
  write_stdout(output);
  for (const std::string& warning : selection.summary.warnings) print_diagnostic(warning);
  if (selection.downsampled_period && (range.is_bounded() || !selection.event_period)) {
    print_diagnostic(std::format("the disk budget has deleted the events of {}; `jvmwatch gc` summarizes them",
                                 format_period(*selection.downsampled_period)));
  } else if (range.is_bounded() && !selection.event_period) {
    print_diagnostic(std::format("{} {}", arguments.target, describe_empty_selection(path, reader, range)));
  }
}

}  // namespace jvmwatch
