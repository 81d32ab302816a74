#pragma once

#include "agent/hotspot/handle_hooks.h"
#include "agent/incidents/evidence_collector.h"
#include "agent/incidents/fatal_error_handler.h"
#include "agent/incidents/leak_monitor.h"
#include "agent/incidents/limit_failure_handler.h"
#include "agent/incidents/metrics_sink.h"
#include "agent/incidents/startup_inspector.h"
#include "jvmwatch/v1/control.pb.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Constructs the out-of-memory and leak reporting components, and routes the JVM's callbacks to them:
//
//   failing thread: OomHandler  --+
//   monitor thread: LeakMonitor --+--> report thread: ReportPipeline --> ReportSinks
//   control thread: request     --+    (FatalErrorHandler runs the same pipeline, ahead of its queue)
class IncidentService {
 public:
  explicit IncidentService(IncidentContext context);

  // Enables the JVMTI events and starts the threads. Call in the live phase.
  void start(JNIEnv* jni);
  // Waits for a failure report, then records an orderly exit. Returns false if a fatal error is ending the process.
  bool shut_down();

  // JVMTI callbacks.
  void on_resource_exhausted(JNIEnv* jni, jint flags, const char* description);
  void on_pause_start() { fatal_error_handler_.on_pause_start(); }
  void on_pause_finish() { fatal_error_handler_.on_pause_finish(); }  // Does not return after a fatal error
  void on_object_sampled(JNIEnv* jni, jobject object, jclass type, jlong size);
  void on_class_load(JNIEnv* jni, jclass type, jobject loader);
  void on_native_method_bind();

  // These never wait for a report, and never enter the JVM.
  void on_event(const v1::Event& event);
  void add_measures(v1::Measures& measures) const;
  v1::AllocationProfile get_allocation_profile() const { return samplers_.allocations.build_profile(); }
  v1::AllocationProfile get_native_profile() const { return native_allocations_.build_profile(); }

  // Control requests, on an attached thread. They throw on failure.
  v1::Report request_report();
  v1::SamplingResponse set_sampling(const v1::SamplingRequest& request);
  v1::SamplingResponse set_native_mode(JNIEnv* jni, const v1::NativeSamplingRequest& request);

 private:
  HandleHooks create_handle_hooks();
  void on_library_error(JNIEnv* jni, jobject error);
  void on_thread_start(JNIEnv* jni, jthread thread);
  void handle_failure(const v1::ResourceExhausted& exhaustion, Frames frames, bool is_covered_by_flags);
  Frames resolve_current_stack(JNIEnv* jni);

  const IncidentContext context_;
  SamplerSet samplers_;
  SharedHistory history_;
  ProcessMemoryTracker process_memory_;
  NativeAllocationTracker native_allocations_;
  StartupInspector startup_inspector_;
  EvidenceCollector evidence_collector_;
  HandleTracker handles_;
  LimitEvidenceSource limit_evidence_;
  ReportPipeline pipeline_;
  MetricsSink& metrics_sink_;
  RunDirectorySink& run_directory_sink_;
  FatalErrorHandler fatal_error_handler_;
  OomHandler oom_handler_;
  LimitFailureHandler limit_failure_handler_;
  LeakMonitor leak_monitor_;
};

}  // namespace jvmwatch
