#include "agent/incidents/startup_inspector.h"

#include <thread>

#include "agent/hotspot/private_counters.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "agent/snapshot/snapshot.h"
#include "proto/report_enum_names.h"
#include "storage/reports/application_runs.h"

namespace jvmwatch {

void StartupInspector::inspect_previous_run(const std::string& output_directory, const std::string& main) {
  const std::optional<SavedRun> run = ApplicationRuns(output_directory, main).load_previous_run();
  if (!run) return;
  v1::PreviousRun summary = describe_ended_run(*run);
  if (summary.ending() == format_enum(v1::ENDING_UNCLEAN)) {
    log_message(
        std::format("the last run (pid {}) ended uncleanly: it was killed or it crashed. See: jvmwatch report {}",
                    (run->state ? *run->state : run->reports.front()).run().pid(), run->directory));
  }
  const std::lock_guard lock(mutex_);
  previous_run_ = std::move(summary);
}

void StartupInspector::run_inspection(const IncidentContext& context) {
  if (const auto& directory = context.options.output_directory) inspect_previous_run(*directory, context.run.main());
  std::this_thread::sleep_for(400ms);  // Avoids competing with the application's start-up
  load_private_counters(context.jvm);
  if (get_private_counters()->stack_overflows == nullptr) {
    get_feature_registry().mark_unavailable(Feature::kStackOverflows, "libjvm has no symbol table");
  }
  remove_abandoned_heap_dumps();
}

void StartupInspector::add_measures(v1::TriageMeasures& measures) const {
  const PrivateCounters* counters = get_private_counters();
  if (counters != nullptr && counters->stack_overflows != nullptr) {
    measures.set_stack_overflows(static_cast<uint32_t>(*counters->stack_overflows));
  }
  const std::lock_guard lock(mutex_);
  if (!previous_run_) return;
  *measures.mutable_previous_run() = *previous_run_;
  if (previous_run_->ending() != format_enum(v1::ENDING_UNKNOWN))
    measures.set_previous_run_unclean(previous_run_->ending() == format_enum(v1::ENDING_UNCLEAN));
}

}  // namespace jvmwatch
