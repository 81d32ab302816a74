#include "agent/incidents/frozen_snapshot_source.h"

#include "agent/metrics/thread_state.h"
#include "agent/snapshot/frozen_jvm.h"
#include "os/exit_guards.h"

namespace jvmwatch {

HeapSnapshot FrozenSnapshotSource::take_snapshot(const SnapshotRequest& /*request*/, Evidence& evidence) {
  if (!freezer_.wait_until_frozen(settings_.stop_deadline, settings_.deadline)) {
    throw_error("the application could not be stopped");
  }
  if (context_.run.collector() == v1::COLLECTOR_ZGC) throw_error("ZGC's heap cannot be read during this safepoint");
  suspend_faulting_threads();
  const FrozenJvm jvm(context_.jvm);
  jvm.describe_failure(settings_.failing_thread, *evidence.base_report.mutable_failure());
  evidence.base_report.clear_threads();
  for (v1::ThreadFamily& group : jvm.group_threads(to_thread_state))
    *evidence.base_report.add_threads() = std::move(group);
  if (context_.options.snapshot_mode == SnapshotMode::kOff) throw_error("automatic snapshot skipped: snapshot=off");
  // No sweep can delete these references, because that needs JNI.
  std::vector<jweak> references;
  SampleSet objects = samplers_.allocations.get_table().read_samples(evidence.objects.end_time, &references);
  return {jvm.analyze_heap(freezer_.get_roots(), references), std::move(objects)};
}

}  // namespace jvmwatch
