#pragma once

#include <optional>

#include "agent/endpoints/control_server.h"
#include "agent/endpoints/metric_endpoints.h"
#include "agent/events/class_monitor.h"
#include "agent/events/event_dispatcher.h"
#include "agent/events/gc_monitor.h"
#include "agent/events/mutator_clock.h"
#include "agent/events/thread_monitor.h"
#include "agent/hotspot/exit_gc_lock.h"
#include "agent/incidents/incident_service.h"
#include "agent/metrics/jvm_poller.h"
#include "agent/metrics/metric_registry.h"
#include "exporters/recording/recorder.h"

namespace jvmwatch {

// Constructs the components and routes the JVMTI callbacks to them. The single instance is never destroyed.
class Agent {
 public:
  // Binds the port and starts to create the run directory. `jni` is null while the JVM is starting.
  Agent(const Jvm& jvm, Options options, JNIEnv* jni);

  // For strict=on: whether every requested exporter and the run directory exist. May block on disk I/O.
  bool has_requested_outputs();

  // Starts monitoring: immediately after an attach, and otherwise at VMInit.
  void start(JNIEnv* jni);

  // Flushes the remaining output. A no-op after the first call, and in a forked child.
  void shut_down();

 private:
  static jvmtiEventCallbacks create_callbacks();
  void on_vm_init(JNIEnv* jni, jthread initial_thread);
  void start_recorder();
  JvmPoller& create_metrics();
  void subscribe_recorder(Recorder& recorder);
  void create_incident_service();
  void start_event_thread();
  void enable_events(JNIEnv* jni, jthread initial_thread);
  void start_control_server(JNIEnv* jni);
  Recorder* get_recorder() { return recorder_ ? &*recorder_ : nullptr; }

  const Jvm& jvm_;
  const Options options_;
  const bool is_attached_;
  const UnixTime start_unix_time_;
  const MonotonicTime start_time_;
  MutatorClock mutator_clock_{start_time_};
  EventDispatcher dispatcher_{start_time_};
  MetricRegistry metrics_{dispatcher_};
  MetricEndpoints metric_endpoints_{options_, jvm_};
  ControlServer control_server_;
  std::optional<Recorder> recorder_;

  // Set by on_vm_init(), before it enables the callbacks that use them.
  v1::Run run_;
  PerfCounters perf_counters_;
  std::optional<HeapPools> heap_pools_;
  std::optional<GcMonitor> gc_monitor_;
  std::optional<IncidentService> incidents_;
  std::optional<ClassMonitor> class_monitor_;
  std::optional<ThreadMonitor> thread_monitor_;
  std::atomic<pid_t> initialized_pid_ = 0;
  std::atomic<bool> has_shut_down_ = false;
  ExitGcLock exit_gc_lock_;
};

}  // namespace jvmwatch
