#include "agent/agent.h"

#include <dlfcn.h>

#include "agent/endpoints/inspection_handler.h"
#include "agent/endpoints/report_handler.h"
#include "agent/endpoints/report_routes.h"
#include "agent/endpoints/snapshot_handler.h"
#include "agent/endpoints/status_handler.h"
#include "agent/events/event_loop.h"
#include "agent/hotspot/counters.h"
#include "agent/hotspot/native_hooks.h"
#include "agent/hotspot/run_description.h"
#include "agent/hotspot/thread_fields.h"
#include "agent/metrics/jvm_metrics.h"
#include "agent/metrics/named_counts.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "agent/runtime/native_thread.h"
#include "agent/runtime/shutdown.h"
#include "exporters/pprof/routes.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

using enum Feature;

constexpr Duration kRunDirectoryTimeout = 10s;
constexpr Duration kShutdownTimeout = 1s;
constexpr Duration kExitLogTimeout = 500ms;

// JVMTI callbacks have no context pointer.
Agent* agent = nullptr;

// A JVM whose heap is still full cannot run its shutdown sequence, and exits without VMDeath. A report may still need
// the JVM then, and a handler that is registered after libjvm's static destructors runs before them.
void register_exit_handler() {
  // This library's own __cxa_atexit, which std::atexit calls, ignores its arguments.
  const auto add_handler =
      reinterpret_cast<int (*)(void (*)(void*), void*, void*)>(dlsym(RTLD_DEFAULT, "__cxa_atexit"));
  if (add_handler == nullptr) throw_error("cannot resolve __cxa_atexit");
  add_handler([](void*) { run_feature(kExit, [] { agent->shut_down(); }); }, nullptr, nullptr);
}

UnixTime read_jvm_start_time(const Jvm& jvm, JNIEnv* jni) {
  std::optional<int64_t> millis;
  if (jni != nullptr) {
    run_feature(kCounts, [&] { millis = jvm.management.get_attribute(jni, Management::Attribute::kStartUnixMillis); });
  }
  return millis ? UnixTime(*millis * 1ms) : UnixTime(UnixClock::now());
}

}  // namespace

Agent::Agent(const Jvm& jvm, Options options, JNIEnv* jni)
    : jvm_(jvm),
      options_(std::move(options)),
      is_attached_(jni != nullptr),
      start_unix_time_(read_jvm_start_time(jvm, jni)),
      start_time_(MonotonicClock::now() - (UnixClock::now() - start_unix_time_)) {
  if (options_.output_directory) run_feature(kRecording, [&] { start_recorder(); });
}

void Agent::start_recorder() {
  const auto on_health_change = [](const Result<>& result) {
    FeatureRegistry& features = get_feature_registry();
    result ? features.mark_recovered(kRecording) : features.disable(kRecording, result.error());
  };
  recorder_.emplace(*options_.output_directory, options_.max_disk_bytes,
                    format_run_directory_name(UnixClock::now(), getpid()), on_health_change);
  start_native_thread(kDisk, [this] { recorder_->run(); });
}

bool Agent::has_requested_outputs() {
  MbeanService* mbeans = metric_endpoints_.get_mbean_service();
  return metric_endpoints_.has_requested_exporters() && (mbeans == nullptr || mbeans->has_valid_config()) &&
         (!recorder_ || recorder_->flush_and_wait(MonotonicClock::now() + kRunDirectoryTimeout));
}

jvmtiEventCallbacks Agent::create_callbacks() {
  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
    run_feature(kAgent, [&] { agent->on_vm_init(jni, thread); });
  };
  callbacks.VMDeath = [](jvmtiEnv*, JNIEnv* jni) {
    agent->exit_gc_lock_.acquire(jni);
    run_feature(kExit, [&] { agent->shut_down(); });
  };
  callbacks.GarbageCollectionStart = [](jvmtiEnv*) {
    agent->mutator_clock_.on_pause_start();
    agent->gc_monitor_->on_pause_start();
    agent->incidents_->on_pause_start();
  };
  callbacks.GarbageCollectionFinish = [](jvmtiEnv*) {
    agent->mutator_clock_.on_pause_finish();
    agent->gc_monitor_->on_pause_finish();
    agent->incidents_->on_pause_finish();
  };
  callbacks.ClassLoad = [](jvmtiEnv*, JNIEnv* jni, jthread, jclass type) {
    jobject loader = nullptr;
    run_feature(kClassEvents, [&] {
      loader = get_class_loader(agent->jvm_.jvmti, type);
      agent->class_monitor_->on_class_load(jni, type, loader);
    });
    if (loader != nullptr) run_feature(kClassOrigins, [&] { agent->incidents_->on_class_load(jni, type, loader); });
  };
  callbacks.ThreadStart = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
    run_feature(kThreadEvents, [&] { agent->thread_monitor_->on_thread_start(jni, thread); });
  };
  callbacks.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
    run_feature(kThreadEvents, [&] { agent->thread_monitor_->on_thread_end(jni, thread); });
  };
  callbacks.ResourceExhausted = [](jvmtiEnv*, JNIEnv* jni, jint flags, const void*, const char* description) {
    run_feature(kExhaustionEvents, [&] { agent->incidents_->on_resource_exhausted(jni, flags, description); });
  };
  callbacks.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong size) {
    run_feature(kAllocationSampling, [&] { agent->incidents_->on_object_sampled(jni, object, type, size); });
  };
  callbacks.NativeMethodBind = [](jvmtiEnv*, JNIEnv*, jthread, jmethodID, void* address, void** replacement) {
    wrap_native_method(agent->jvm_, address, replacement);
    if (agent->initialized_pid_ != 0) agent->incidents_->on_native_method_bind();
  };
  return callbacks;
}

void Agent::start(JNIEnv* jni) {
  agent = this;
  start_log_thread();
  const jvmtiEventCallbacks callbacks = create_callbacks();
  check_jvmti(jvm_.jvmti->SetEventCallbacks(&callbacks, sizeof callbacks), "SetEventCallbacks");
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_garbage_collection_events = 1;
  capabilities.can_generate_resource_exhaustion_heap_events = 1;
  capabilities.can_generate_resource_exhaustion_threads_events = 1;
  capabilities.can_generate_native_method_bind_events = is_attached_ ? 0 : 1;
  capabilities.can_get_source_file_name = 1;
  capabilities.can_get_line_numbers = 1;
  check_jvmti(jvm_.jvmti->AddCapabilities(&capabilities), "AddCapabilities");
  if (is_attached_) {
    on_vm_init(jni, nullptr);
  } else {
    jvm_.enable_event(JVMTI_EVENT_NATIVE_METHOD_BIND);
    jvm_.enable_event(JVMTI_EVENT_VM_INIT);
  }
}

void Agent::on_vm_init(JNIEnv* jni, jthread initial_thread) {
  find_thread_fields(jvm_, jni);
  run_ = describe_run(jvm_, jni, options_);
  run_.set_start_unix_nanos(to_nanos(start_unix_time_));
  run_.set_attached(is_attached_);
  JvmPoller& poller = create_metrics();
  if (recorder_) subscribe_recorder(*recorder_);
  create_incident_service();
  initialized_pid_ = getpid();
  run_feature(kExit, register_exit_handler);
  run_feature(kExit, [&] { exit_gc_lock_.prepare(jvm_, jni); });

  // Registration ends here: from now on, other threads use the dispatcher and the registry.
  start_event_thread();
  enable_events(jni, initial_thread);
  run_feature(kTriage, [&] { incidents_->start(jni); });
  run_feature(kPoll, [&] { poller.start(); });
  if (HttpServer* server = metric_endpoints_.get_server(); server != nullptr && options_.is_pprof_enabled) {
    add_pprof_routes(
        *server, [this] { return incidents_->get_allocation_profile(); },
        [this] { return incidents_->get_native_profile(); });
  }
  if (MbeanService* mbeans = metric_endpoints_.get_mbean_service()) {
    run_feature(kMbeans, [&] { mbeans->start(jvm_, *heap_pools_, *gc_monitor_); });
  }
  if (HttpServer* server = metric_endpoints_.get_server(); server != nullptr && options_.should_serve_reports) {
    run_feature(kReview, [&] { add_report_routes(*server, get_recorder(), run_.main()); });
  }
  run_feature(kHttp, [&] { metric_endpoints_.start(metrics_, run_); });
  run_feature(kControl, [&] { start_control_server(jni); });
}

JvmPoller& Agent::create_metrics() {
  const MonotonicTime vm_init_time = is_attached_ ? start_time_ : MonotonicClock::now();
  perf_counters_ = find_perf_counters(jvm_.structs);
  HeapPools& heap_pools = heap_pools_.emplace(jvm_, perf_counters_);
  GcMonitor& gc_monitor = gc_monitor_.emplace(jvm_, perf_counters_, heap_pools, dispatcher_.get_wakeup());
  JvmPoller& poller =
      register_jvm_metrics(metrics_, {jvm_, run_, perf_counters_, heap_pools, gc_monitor, dispatcher_, vm_init_time});
  dispatcher_.set_pause_source([&gc_monitor, &poller] {
    std::vector<QueuedEvent> pauses = gc_monitor.drain_pauses();
    if (!pauses.empty()) poller.request_round();
    return pauses;
  });
  dispatcher_.add_aggregator([&heap_pools](const v1::Event& event) {
    if (event.resource_exhausted().resource() == v1::RESOURCE_HEAP) heap_pools.record_exhaustion();
  });
  return poller;
}

void Agent::subscribe_recorder(Recorder& recorder) {
  recorder.set_run(run_);
  dispatcher_.add_subscriber([&recorder](const v1::Event& event) { recorder.append_event(event); });
  metrics_.add_source([&recorder](v1::Measures& measures) {
    add_count(*measures.mutable_dropped_events(), "recording", recorder.get_dropped_count());
  });
}

void Agent::create_incident_service() {
  IncidentService& incidents = incidents_.emplace(IncidentContext{
      .jvm = jvm_,
      .options = options_,
      .run = run_,
      .heap_pools = *heap_pools_,
      .clock = mutator_clock_,
      .recorder = get_recorder(),
      .otlp_pusher = metric_endpoints_.get_pusher(),
      .enqueue_event = [this](const v1::Event& event) { dispatcher_.get_queue().push(event); },
      .flush_events = [this] { metrics_.dispatch_sample(); },
  });
  dispatcher_.add_subscriber([&incidents](const v1::Event& event) { incidents.on_event(event); });
  metrics_.add_source([&incidents](v1::Measures& measures) { incidents.add_measures(measures); });
}

void Agent::start_event_thread() {
  start_native_thread(kEvents, [this] {
    const auto flush_recorder = [this] {
      if (recorder_) recorder_->flush();
    };
    run_event_loop(dispatcher_, [this] { metrics_.dispatch_sample(); }, flush_recorder);
  });
}

void Agent::enable_events(JNIEnv* jni, jthread initial_thread) {
  jvm_.enable_event(JVMTI_EVENT_VM_DEATH);
  run_feature(kGcEvents, [&] {
    jvm_.enable_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    jvm_.enable_event(JVMTI_EVENT_GARBAGE_COLLECTION_START);
  });
  run_feature(kThreadEvents,
              [&] { thread_monitor_.emplace(jvm_, dispatcher_.get_queue()).start(jni, initial_thread); });
  run_feature(kClassEvents, [&] { class_monitor_.emplace(jvm_, dispatcher_.get_queue()).start(jni); });
}

void Agent::start_control_server(JNIEnv* jni) {
  add_status_handler(control_server_, run_, metric_endpoints_.get_listen_address(), metric_endpoints_.has_tls(),
                     metrics_, get_recorder());
  run_feature(kSnapshot, [&] { add_snapshot_handler(control_server_, jvm_, jni, options_.snapshot_mode); });
  add_inspection_handlers(control_server_, jvm_);
  add_report_handlers(control_server_, *incidents_);
  control_server_.start(jvm_);
}

void Agent::shut_down() {
  if (initialized_pid_ != getpid() || has_shut_down_.exchange(true)) return;
  // Each step runs even if an earlier one throws.
  bool is_orderly = true;
  run_feature(kExit, [&] { is_orderly = incidents_->shut_down(); });
  if (!is_orderly) return;
  const MonotonicTime deadline = MonotonicClock::now() + kShutdownTimeout;
  run_feature(kExit, [&] { metrics_.dispatch_sample(); });
  run_feature(kExit, [&] { dispatcher_.close(); });
  if (recorder_) recorder_->flush();
  // Before the stop request: the final OTLP push may wait for the `poll` thread.
  run_feature(kExit, [&] { metric_endpoints_.shut_down(deadline); });
  get_shutdown_source().request_stop();
  if (recorder_) recorder_->flush_and_wait(deadline);
  get_feature_registry().ignore_failures();
  flush_log(MonotonicClock::now() + kExitLogTimeout);
}

}  // namespace jvmwatch
