#pragma once

#include <map>
#include <optional>

#include "analysis/memory/history.h"
#include "analysis/memory/sample_set.h"
#include "analysis/memory/snapshot_summary.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// The open file descriptors, or the memory mappings.
struct HandleUsage {
  std::map<std::string, int64_t> count_by_kind;
  SampleSet samples;                 // Weights are counts, and a site's class name is a kind
  int64_t sampled_thread_count = 0;  // The threads that created the samples
};

// The blocks that malloc, operator new and mmap have returned since `start_time`.
struct NativeAllocations {
  Duration get_duration() const { return samples.end_time - start_time; }

  SampleSet samples;
  MutatorTime start_time;
};

// The input of a diagnosis. A part that could not be collected is empty.
struct Evidence {
  // Has the run, trigger, failure, failed resource, memory breakdown, findings, threads and notes.
  v1::Report base_report;
  History history;
  std::map<v1::Resource, v1::Limit> limits;
  SampleSet objects, classes, threads;
  std::optional<NativeAllocations> native_allocations;  // Only while they are sampled
  std::optional<v1::HeapAnalysis> snapshot;             // Its sample groups index `objects.live_samples`
  std::optional<v1::Report> previous_report;            // The last report that had a snapshot
  std::vector<SnapshotSummary> earlier_snapshots;       // Oldest first
  std::optional<v1::Report> last_failure_report;
  std::map<v1::Resource, HandleUsage> handles;
  // For descriptors, mappings and the code cache: the first report of a failure that continues or has just ended.
  std::map<v1::Resource, v1::Report> recent_failure_reports;

  bool is_exhausted() const { return base_report.trigger() == v1::TRIGGER_EXHAUSTION; }
  bool has_failed() const { return is_exhausted() || base_report.trigger() == v1::TRIGGER_THRASHING; }

  bool needs_second_snapshot() const { return snapshot && objects.live_samples.empty() && earlier_snapshots.empty(); }

  const v1::HeapAnalysis& get_heap() const { return snapshot ? *snapshot : v1::HeapAnalysis::default_instance(); }

  const v1::Limit& get_limit(v1::Resource resource) const {
    const auto found = limits.find(resource);
    return found == limits.end() ? v1::Limit::default_instance() : found->second;
  }
};

}  // namespace jvmwatch
