#pragma once

#include "agent/incidents/incident_context.h"
#include "agent/incidents/native_allocation_tracker.h"
#include "agent/incidents/process_memory_tracker.h"
#include "agent/incidents/report_sources.h"
#include "agent/sampling/sampler_set.h"

namespace jvmwatch {

// Reads a report's evidence and snapshot from the JVM. On a thread that is not attached, it omits what needs JNI, and
// cannot take a snapshot. Only the read of direct buffer usage needs Java heap, and it is skipped if the heap is full.
class EvidenceCollector final : public EvidenceSource, public SnapshotSource {
 public:
  EvidenceCollector(const IncidentContext& context, SamplerSet& samplers, SharedHistory& history,
                    ProcessMemoryTracker& process_memory, NativeAllocationTracker& native_allocations)
      : context_(context),
        samplers_(samplers),
        history_(history),
        process_memory_(process_memory),
        native_allocations_(native_allocations) {}

  Evidence collect_evidence(const Incident& incident) override;
  void add_current_usage(const Incident& incident, Evidence& evidence) override;
  HeapSnapshot take_snapshot(const SnapshotRequest& request, Evidence& evidence) override;

  // Sets the thread name and the frames, unless `failure` has frames.
  void describe_current_thread(JNIEnv* jni, v1::Failure& failure);

 private:
  JNIEnv* find_current_jni() const;
  SampleSet read_unswept_samples() const;
  void add_process_memory(const v1::Sample& sample, Evidence& evidence) const;

  void add_netty_usage(JNIEnv* jni, const Incident& incident, Evidence& evidence) const;

  const IncidentContext& context_;
  SamplerSet& samplers_;
  SharedHistory& history_;
  ProcessMemoryTracker& process_memory_;
  NativeAllocationTracker& native_allocations_;
};

}  // namespace jvmwatch
