#include "agent/incidents/evidence_collector.h"

#include <format>

#include "agent/hotspot/library_statics.h"
#include "agent/incidents/exhaustion.h"
#include "agent/incidents/resource_limits.h"
#include "agent/jvm/jni_support.h"
#include "agent/sampling/thread_groups.h"
#include "agent/snapshot/frozen_jvm.h"
#include "agent/snapshot/snapshot.h"
#include "analysis/jvm/java_names.h"

namespace jvmwatch {
namespace {

v1::Report make_base_report(const v1::Run& run, const Incident& incident) {
  v1::Report report;
  *report.mutable_run() = run;
  report.set_time_unix_nanos(to_nanos(UnixClock::now()));
  report.set_trigger(incident.trigger);
  report.set_resource(incident.resource);
  if (incident.failure) *report.mutable_failure() = *incident.failure;
  if (incident.list_warnings) {
    for (const v1::Resource resource : incident.list_warnings()) report.add_warnings(resource);
  }
  if (!incident.trigger_evidence.empty()) report.add_evidence(incident.trigger_evidence);
  return report;
}

SnapshotTrigger to_snapshot_trigger(v1::Trigger trigger, bool is_exiting) {
  switch (trigger) {
    case v1::TRIGGER_EXHAUSTION:
      return is_exiting ? SnapshotTrigger::kExiting : SnapshotTrigger::kCaughtError;
    case v1::TRIGGER_THRASHING:
      return is_exiting ? SnapshotTrigger::kExiting : SnapshotTrigger::kThrashing;
    case v1::TRIGGER_REQUEST:
      return SnapshotTrigger::kRequest;
    default:
      return SnapshotTrigger::kEarlyWarning;
  }
}

}  // namespace

JNIEnv* EvidenceCollector::find_current_jni() const {
  void* jni = nullptr;
  return context_.jvm.vm->GetEnv(&jni, JNI_VERSION_1_6) == JNI_OK ? static_cast<JNIEnv*>(jni) : nullptr;
}

void EvidenceCollector::describe_current_thread(JNIEnv* jni, v1::Failure& failure) {
  if (!failure.frames().empty()) return;
  failure.set_thread(describe_exhaustion(context_.jvm, jni, 0, nullptr).thread());
  *failure.mutable_frames() = samplers_.resolver.resolve_frames(jni, CurrentStack(context_.jvm).get_frames());
}

// Without JNI no sweep is possible, so the samples that were freed since the last one are removed from the copy.
SampleSet EvidenceCollector::read_unswept_samples() const {
  std::vector<jweak> references;
  SampleSet objects = samplers_.allocations.get_table().read_samples(context_.clock.now(), &references);
  auto reference = references.begin();
  std::erase_if(objects.live_samples, [&](const WeightedSample&) { return is_weak_reference_cleared(*reference++); });
  return objects;
}

Evidence EvidenceCollector::collect_evidence(const Incident& incident) {
  JNIEnv* jni = find_current_jni();
  const bool is_periodic = incident.trigger == v1::TRIGGER_PERIODIC;
  Evidence evidence{.base_report = make_base_report(context_.run, incident)};
  if (!is_periodic) context_.flush_events();
  evidence.history = history_.copy_history();
  const AllocationSampler& allocations = samplers_.allocations;
  // A fatal report must not wait for another report's snapshot.
  std::unique_lock sweep_lock(samplers_.sweep_mutex, std::defer_lock);
  if (jni != nullptr && !is_periodic) incident.is_fatal ? void(sweep_lock.try_lock()) : sweep_lock.lock();
  if (sweep_lock) samplers_.sweep_samples(jni);
  evidence.objects = incident.is_fatal && !sweep_lock
                         ? read_unswept_samples()
                         : allocations.get_table().read_samples(incident.failure ? context_.clock.now()
                                                                                 : allocations.get_collected_time());
  evidence.classes = samplers_.classes.read_samples();
  evidence.threads = samplers_.threads.read_samples();
  if (!incident.is_failure() || incident.resource == v1::RESOURCE_NATIVE) {
    // After a fatal error, a stopped thread may hold the loader's lock.
    if (sweep_lock && !incident.is_fatal) native_allocations_.update_sampler(jni);
    evidence.native_allocations = native_allocations_.read_allocations();
  }
  add_process_memory(evidence.history.get_last_sample(), evidence);
  const Series live_set = evidence.history.compute_live_set();
  evidence.limits[v1::RESOURCE_HEAP].set_used(incident.is_failure() ? incident.heap_used_bytes
                                              : live_set.empty()    ? context_.heap_pools.read_used_bytes()
                                                                    : live_set.get_last_value());
  if (!allocations.is_enabled() && incident.resource == v1::RESOURCE_HEAP) {
    evidence.base_report.add_notes(context_.jvm.version < 11 ? "Allocation stacks need JDK 11."
                                                             : "Allocation sampling is off.");
  }
  if (const int64_t count = samplers_.stacks.get_incomplete_count(); count > 0) {
    evidence.base_report.add_notes(
        std::format("{} sampled stacks were truncated or omitted to bound the agent's memory.", format_count(count)));
  }
  return evidence;
}

void EvidenceCollector::add_process_memory(const v1::Sample& sample, Evidence& evidence) const {
  const auto [breakdown, cgroup_stats, findings] = process_memory_.copy_state();
  const int64_t heap_used_bytes = evidence.get_limit(v1::RESOURCE_HEAP).used();
  evidence.limits = read_resource_limits(context_.jvm, sample, cgroup_stats);
  evidence.limits[v1::RESOURCE_HEAP].set_used(heap_used_bytes);
  if (breakdown.resident_bytes() > 0) *evidence.base_report.mutable_account() = breakdown;
  evidence.base_report.mutable_findings()->Assign(findings.begin(), findings.end());
}

// The polled values are up to 1 s old, which is too stale for a resource that has just been exhausted.
void EvidenceCollector::add_current_usage(const Incident& incident, Evidence& evidence) {
  JNIEnv* jni = find_current_jni();
  std::optional<LocalFrame> frame;
  if (jni != nullptr) frame.emplace(jni);
  const Jvm& jvm = context_.jvm;
  v1::Sample sample = evidence.history.get_last_sample();
  const bool is_direct_memory = incident.resource == v1::RESOURCE_DIRECT_MEMORY;
  if (jni != nullptr && (is_direct_memory || !incident.failure) && context_.heap_pools.can_allocate()) {
    run_optional_step(evidence, "Direct memory was not read",
                      [&] { LibraryStatics(jvm, jni).read_into(sample, true); });
  }
  process_memory_.refresh_breakdown(sample, [&](int64_t bytes) {
    history_.add_native_usage(bytes);
    evidence.history.add_native_usage(bytes);
  });
  add_process_memory(sample, evidence);
  if (v1::Limit& limit = evidence.limits[incident.resource]; incident.failure && limit.has_value()) {
    if (incident.resource == v1::RESOURCE_METASPACE || incident.resource == v1::RESOURCE_CLASS_METASPACE) {
      limit.set_used(limit.value());
    }
  }
  if (jni == nullptr) return;
  run_optional_step(evidence, "The threads were not read", [&] {
    for (v1::ThreadFamily& group : read_thread_groups(jvm, jni, samplers_.resolver)) {
      *evidence.base_report.add_threads() = std::move(group);
    }
  });
  if (is_direct_memory || incident.trigger == v1::TRIGGER_REQUEST) {
    run_optional_step(evidence, "Netty's counter was not read", [&] { add_netty_usage(jni, incident, evidence); });
  }
}

void EvidenceCollector::add_netty_usage(JNIEnv* jni, const Incident& incident, Evidence& evidence) const {
  const auto limit = read_netty_limit(context_.jvm, jni);
  if (!limit || limit->used() == 0) return;
  evidence.base_report.add_notes(
      std::format("Netty counts {} of direct memory that the JDK does not.", format_bytes(limit->used())));
  if (incident.resource == v1::RESOURCE_DIRECT_MEMORY && incident.failure &&
      !is_jdk_class(incident.failure->frames(0).class_name())) {
    evidence.limits[incident.resource] = *limit;
  }
}

HeapSnapshot EvidenceCollector::take_snapshot(const SnapshotRequest& request, Evidence& evidence) {
  JNIEnv* jni = find_current_jni();
  if (jni == nullptr) throw_error("the reporting thread is not attached to the JVM");
  const LocalFrame frame(jni);
  const std::lock_guard lock(samplers_.sweep_mutex);
  std::vector<jweak> references;
  SampleSet objects = samplers_.allocations.get_table().read_samples(
      evidence.is_exhausted() ? evidence.objects.end_time : context_.clock.now(), &references);

  const v1::Limit& heap = evidence.get_limit(v1::RESOURCE_HEAP);

  const SnapshotOptions options{
      .trigger = to_snapshot_trigger(evidence.base_report.trigger(), request.is_exiting),
      .timeout = request.is_exiting ? get_exit_timeout(heap.used()) : 20s + heap.value() / int64_t{kGiB} * 10s,
      .mode = context_.options.snapshot_mode,
      .is_leak_established = request.is_leak_established,
      .heap_used_bytes = heap.used(),
      .samples = references,
      .on_heap_captured = request.on_heap_captured};
  auto analysis = take_heap_snapshot(context_.jvm, jni, options);
  if (!analysis) throw_error("{}", analysis.error().reason);
  return {std::move(*analysis), std::move(objects)};
}

}  // namespace jvmwatch
