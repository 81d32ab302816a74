#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jvmwatch/v1/triage_measures.pb.h"
#include "storage/reports/saved_run.h"

namespace jvmwatch {

// The newest runs of one application in an output directory that others may share. All methods block on disk I/O, and
// read a bounded number of files.
class ApplicationRuns {
 public:
  // `main` is the application's main class or jar.
  ApplicationRuns(const std::string& output_directory, std::string main);

  // Newest first. Includes those of other applications.
  const std::vector<std::string>& get_directories() const { return directories_; }

  // Nullopt if `directory` belongs to another application, or has no report and no state file.
  std::optional<SavedRun> load_run(const std::string& directory) const;

  // The newest run that has ended.
  std::optional<SavedRun> load_previous_run() const;

 private:
  std::string main_;
  std::vector<std::string> directories_;
};

// Has a diagnosis only if `run` ended soon after a failure, or was killed in an unhealthy state.
v1::PreviousRun describe_ended_run(const SavedRun& run);

}  // namespace jvmwatch
