#pragma once

#include <optional>
#include <string>

namespace jvmwatch {

struct HeapArguments {
  std::string target;  // A process id, a heap dump or a saved analysis
  bool use_json = false;
  std::optional<std::string> hprof_path;  // Write a heap dump there, instead of an analysis
  bool should_redact = false;

  std::string html_path;      // Output path of the HTML page; empty for none
  std::string save_path;      // Output path of the analysis as protobuf; empty for none
  std::string baseline_path;  // Path of an earlier saved analysis
  int max_rows = 20;          // Maximum rows per text table
  bool force_dump = false;    // Use a heap dump even if a live snapshot would work
  std::string class_pattern;  // Empty for none
  bool finds_waste = false;
  bool lists_threads = false;
};

void run_heap(const HeapArguments& arguments);

}  // namespace jvmwatch
