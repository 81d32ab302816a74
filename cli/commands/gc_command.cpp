#include "cli/commands/gc_command.h"

#include <algorithm>

#include "base/error.h"
#include "cli/commands/log_gc_report.h"
#include "cli/commands/recording_gc_report.h"
#include "cli/output/console.h"
#include "cli/output/html.h"
#include "cli/output/json.h"
#include "cli/output/output_file.h"
#include "exporters/text/gc_text.h"

namespace jvmwatch {

void run_gc(const GcArguments& arguments) {
  std::vector<std::string> input_paths = arguments.targets;
  std::ranges::replace(input_paths, "-", "/dev/stdin");
  check_output_paths({arguments.html_path}, input_paths);
  const auto recording = std::ranges::find_if(arguments.targets, is_recording_target);
  const bool has_recording = recording != arguments.targets.end();
  if (has_recording && (arguments.targets.size() > 1 || arguments.run_number != 0))
    throw_error("{} is not a GC log; only logs can be combined, or selected from with --run", *recording);
  const v1::GcReport report = has_recording
                                  ? analyze_recording(*recording, arguments.time_range)
                                  : analyze_gc_logs(arguments.targets, arguments.run_number, arguments.time_range);
  write_html(arguments.html_path, report);
  write_stdout(arguments.use_json ? to_json(report) : format_gc_report(report, detect_stdout_style()));
}

}  // namespace jvmwatch
