#pragma once

#include "agent/incidents/incident.h"
#include "analysis/memory/evidence.h"
#include "base/text.h"

namespace jvmwatch {

class EvidenceSource {
 public:
  virtual ~EvidenceSource() = default;

  // Returns the history, samples and limits, within milliseconds. Throws only if no report is possible.
  virtual Evidence collect_evidence(const Incident& incident) = 0;

  // Adds the current memory breakdown and thread stacks, which take longer to read.
  virtual void add_current_usage(const Incident& incident, Evidence& evidence) = 0;
};

struct HeapSnapshot {
  v1::HeapAnalysis analysis;
  SampleSet objects;  // The samples that the analysis's sample groups index
};

struct SnapshotRequest {
  bool is_exiting = false;
  bool is_leak_established = false;
  std::function<void()> on_heap_captured;  // Later changes to the heap do not affect the snapshot
};

class SnapshotSource {
 public:
  virtual ~SnapshotSource() = default;

  // May add to `evidence` what only the snapshot shows. Throws if the snapshot fails or is skipped.
  virtual HeapSnapshot take_snapshot(const SnapshotRequest& request, Evidence& evidence) = 0;
};

// Runs `work`. If it throws, the report continues without that part, and has the note "`note_prefix`: ERROR.".
void run_optional_step(Evidence& evidence, std::string_view note_prefix, const auto& work) {
  try {
    work();
  } catch (const std::exception& error) {
    evidence.base_report.add_notes(to_valid_utf8(std::format("{}: {}.", note_prefix, error.what())));
  }
}

}  // namespace jvmwatch
