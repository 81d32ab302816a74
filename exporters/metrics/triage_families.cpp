#include <map>

#include "analysis/memory/memory_breakdown.h"
#include "base/time.h"
#include "exporters/metrics/family_registry.h"

namespace jvmwatch {
namespace {

void write_leak_families(const v1::TriageMeasures& triage, MetricWriter& writer) {
  writer.start_gauge("jvmwatch_heap_live_set_growth_bytes_per_second", "Steady growth of the live set, or 0.")
      .add_series_if(triage.has_live_set_growth_bytes_per_second(), triage.live_set_growth_bytes_per_second());
  writer.start_gauge("jvmwatch_heap_exhaustion_seconds", "Time until the heap is full, while the live set grows.")
      .add_series_if(triage.has_heap_exhaustion_seconds(), triage.heap_exhaustion_seconds());
  writer.start_gauge("jvmwatch_leak_suspected", "1 while a confirmed leak continues to grow.")
      .add_series(triage.leak_suspected());
  writer.start_gauge("jvmwatch_leak_suspect_bytes", "Surviving bytes of the allocation sites that grow most.");
  for (const v1::SuspectMeasure& suspect : triage.suspects()) {
    writer.add_series(suspect.bytes(), {{"site", suspect.site()}});
  }
  writer.start_gauge("jvmwatch_leak_suspect_growth_bytes_per_second",
                     "Growth rate of the allocation sites that grow most.");
  for (const v1::SuspectMeasure& suspect : triage.suspects()) {
    writer.add_series(suspect.growth_bytes_per_second(), {{"site", suspect.site()}});
  }
}

void write_memory_breakdown_families(const v1::MemoryAccount& memory_breakdown, MetricWriter& writer) {
  writer.start_gauge("jvmwatch_memory_account_bytes", "Resident memory by category.");
  for (const MemoryBreakdownPart& part : list_breakdown_parts(memory_breakdown)) {
    writer.add_series(part.bytes, {{"part", part.id}});
  }
  writer.start_gauge("jvmwatch_container_memory_limit_bytes", "The cgroup's memory limit.")
      .add_series_if(memory_breakdown.has_container_limit_bytes(), memory_breakdown.container_limit_bytes());
  writer
      .start_gauge("jvmwatch_container_memory_used_bytes",
                   "The cgroup's memory usage, excluding reclaimable page cache.")
      .add_series_if(memory_breakdown.has_container_used_bytes(), memory_breakdown.container_used_bytes());
}

void write_previous_run_families(const v1::TriageMeasures& triage, MetricWriter& writer) {
  writer.start_gauge("jvmwatch_previous_run_unclean", "1 if this application's last run was killed or crashed.")
      .add_series_if(triage.has_previous_run_unclean(), triage.previous_run_unclean());
  if (!triage.has_previous_run()) return;
  const v1::PreviousRun& run = triage.previous_run();
  std::vector<MetricWriter::Label> labels{
      {"ending", run.ending()}, {"resource", run.resource()}, {"verdict", run.verdict()}, {"holder", run.holder()}};
  std::erase_if(labels, [](const MetricWriter::Label& label) { return label.second.empty(); });
  writer.start_gauge("jvmwatch_previous_run_info", "How this application's last run ended, and its diagnosis.")
      .add_series(1, MetricWriter::LabelSpan(labels));
  writer.start_gauge("jvmwatch_previous_run_end_time_seconds", "Unix time of the last run's exit, or last record.")
      .add_series(to_seconds(from_nanos(run.end_unix_nanos())));
}

}  // namespace

void write_triage_families(const v1::Measures& measures, MetricWriter& writer) {
  const v1::TriageMeasures& triage = measures.triage();
  write_leak_families(triage, writer);
  writer.start_gauge("jvmwatch_resource_warning", "1 while the resource's early warning is active.");
  // The order of a protobuf map varies.
  for (const auto& [resource, is_active] :
       std::map<std::string, bool>(triage.warnings().begin(), triage.warnings().end())) {
    writer.add_series(is_active, {{"resource", resource}});
  }
  if (triage.has_account()) write_memory_breakdown_families(triage.account(), writer);
  writer.start_gauge("jvmwatch_gc_thrashing", "1 while the JVM spends most of its time collecting a full heap.")
      .add_series(triage.thrashing());
  writer.start_counter("jvmwatch_stack_overflows_total", "StackOverflowErrors thrown by the JVM.")
      .add_series_if(triage.has_stack_overflows(), triage.stack_overflows());
  writer.start_gauge("jvmwatch_allocation_sampling_available", "1 while the agent samples allocations.")
      .add_series(triage.sampling());
  writer.start_gauge("jvmwatch_allocation_sampling_interval_bytes", "Mean bytes between allocation samples.")
      .add_series_if(triage.has_sampling_interval_bytes(), triage.sampling_interval_bytes());
  writer.start_gauge("jvmwatch_native_sampling_active", "1 while the agent samples native allocations.")
      .add_series(triage.native_sampling());
  writer.start_gauge("jvmwatch_native_live_bytes", "Native memory allocated since sampling started, and not yet freed.")
      .add_named_counts(measures.native_bytes_by_library(), "library");
  writer.start_counter("jvmwatch_reports_total", "Triage reports that the agent wrote automatically.")
      .add_series(triage.reports());
  write_previous_run_families(triage, writer);
}

}  // namespace jvmwatch
