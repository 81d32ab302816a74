#pragma once

#include "agent/incidents/incident_context.h"
#include "agent/incidents/report_sources.h"
#include "agent/sampling/sampler_set.h"
#include "agent/snapshot/jvm_freezer.h"

namespace jvmwatch {

// Waits for the JVM to be frozen, then reads its threads and analyzes its heap in place.
class FrozenSnapshotSource final : public SnapshotSource {
 public:
  struct Settings {
    uintptr_t failing_thread;               // Its JavaThread, or 0 if unknown
    MonotonicTime stop_deadline, deadline;  // See JvmFreezer::wait_until_frozen()
  };

  FrozenSnapshotSource(const IncidentContext& context, const SamplerSet& samplers, JvmFreezer& freezer,
                       Settings settings)
      : context_(context), samplers_(samplers), freezer_(freezer), settings_(settings) {}

  HeapSnapshot take_snapshot(const SnapshotRequest& request, Evidence& evidence) override;

 private:
  const IncidentContext& context_;
  const SamplerSet& samplers_;
  JvmFreezer& freezer_;
  const Settings settings_;
};

}  // namespace jvmwatch
