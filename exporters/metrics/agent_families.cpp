#include "exporters/metrics/family_registry.h"
#include "proto/enum_names.h"

namespace jvmwatch {

void write_agent_families(const v1::Measures& measures, MetricWriter& writer) {
  writer.start_counter("jvmwatch_dropped_events_total", "Events that the agent dropped.")
      .add_named_counts(measures.dropped_events(), "stage");
  writer.start_gauge("jvmwatch_data_age_seconds", "Age of the values that are polled from the JVM.")
      .add_named_counts(measures.data_age_nanos(), "source", 1e-9);
  writer.start_gauge("jvmwatch_feature_disabled", "1 for each feature that is disabled.");
  for (const std::string& feature : measures.disabled_features()) writer.add_series(1, {{"feature", feature}});
  const v1::Run& run = measures.run();
  writer.start_gauge("jvmwatch_info", "The agent's version and the JVM's collector.")
      .add_series(1, {{"version", run.agent_version()}, {"collector", format_enum(run.collector())}});
}

}  // namespace jvmwatch
