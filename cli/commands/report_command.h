#pragma once

#include <string>
#include <vector>

namespace jvmwatch {

struct ReportArguments {
  // A process id, a run directory, a directory of runs, a report file, a log, or - for stdin; or several crash logs.
  std::vector<std::string> targets;
  bool use_json = false;
  bool is_verbose = false;
  std::string html_path;  // Output path of the HTML page; empty for none
};

void run_report(const ReportArguments& arguments);

}  // namespace jvmwatch
