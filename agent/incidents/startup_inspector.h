#pragma once

#include <mutex>

#include "agent/incidents/incident_context.h"
#include "jvmwatch/v1/triage_measures.pb.h"

namespace jvmwatch {

// The start-up work that reads the disk: the previous run's state, libjvm's symbol table, and abandoned heap dumps. It
// has its own thread, so that an unresponsive disk cannot block the monitor thread. Thread-safe.
class StartupInspector {
 public:
  void run_inspection(const IncidentContext& context);

  void add_measures(v1::TriageMeasures& measures) const;

 private:
  void inspect_previous_run(const std::string& output_directory, const std::string& main);

  mutable std::mutex mutex_;
  std::optional<v1::PreviousRun> previous_run_;
};

}  // namespace jvmwatch
