#pragma once

#include <string>
#include <vector>

#include "base/time_range.h"

namespace jvmwatch {

struct GcArguments {
  // One process id, run directory, directory of runs or segment; or any number of GC logs, where "-" means stdin
  std::vector<std::string> targets;
  size_t run_number = 0;  // Of the JVM runs in the logs, from 1; zero for the default
  bool use_json = false;
  std::string html_path;  // Output path of the HTML page; empty for none
  TimeRange time_range;
};

void run_gc(const GcArguments& arguments);

}  // namespace jvmwatch
