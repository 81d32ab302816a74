#include "agent/incidents/incident_service.h"

#include <utility>

#include "agent/hotspot/jvm_log.h"
#include "agent/hotspot/native_hooks.h"
#include "agent/hotspot/thread_fields.h"
#include "agent/incidents/exhaustion.h"
#include "agent/incidents/final_report_sink.h"
#include "agent/incidents/report_logging.h"
#include "agent/incidents/termination_log_sink.h"
#include "agent/jvm/java_thread.h"
#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/native_thread.h"
#include "analysis/jvm/java_names.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxOriginBytes = 200;
constexpr Duration kRequestTimeout = 600s;

}  // namespace

IncidentService::IncidentService(IncidentContext context)
    : context_(std::move(context)),
      samplers_(context_.jvm, context_.heap_pools, context_.clock, context_.options.sampling_interval_bytes),
      process_memory_(context_.jvm),
      native_allocations_(context_, samplers_.resolver.get_origins()),
      evidence_collector_(context_, samplers_, history_, process_memory_, native_allocations_),
      handles_(samplers_.stacks, context_.clock),
      limit_evidence_(evidence_collector_, handles_),
      pipeline_(limit_evidence_, evidence_collector_, {}),
      metrics_sink_(pipeline_.emplace_sink<MetricsSink>()),
      run_directory_sink_(pipeline_.emplace_sink<RunDirectorySink>(context_.recorder)),
      fatal_error_handler_({context_, samplers_, evidence_collector_, pipeline_, run_directory_sink_}),
      oom_handler_(pipeline_, context_.heap_pools.get_max_bytes()),
      limit_failure_handler_({context_, samplers_.resolver, history_, handles_, limit_evidence_, oom_handler_}),
      leak_monitor_({context_, samplers_, history_, process_memory_, native_allocations_, pipeline_, oom_handler_,
                     run_directory_sink_}) {
  // These follow RunDirectorySink, whose path they publish.
  pipeline_.emplace_sink<FinalReportSink>(context_.options.is_json_log ? log_report_as_json : log_report_as_text);
  if (OtlpPusher* pusher = context_.otlp_pusher)
    pipeline_.emplace_sink<FinalReportSink>(std::bind_front(push_report, std::ref(*pusher)));
  if (const auto& path = context_.options.termination_log_path)
    run_feature(Feature::kTerminationLog, [&] { pipeline_.emplace_sink<TerminationLogSink>(*path); });
}

void IncidentService::start(JNIEnv* jni) {
  samplers_.resolver.get_origins().prepare(context_.jvm, jni);
  silence_resource_exhausted_log(context_.jvm, jni);
  context_.jvm.enable_event(JVMTI_EVENT_RESOURCE_EXHAUSTED);
  run_feature(Feature::kFatalErrors, [&] { fatal_error_handler_.start(jni); });
  if (context_.options.sampling_interval_bytes) {
    run_feature(Feature::kAllocationSampling, [&] { std::ignore = samplers_.allocations.set_enabled(true); });
  }
  install_native_hooks(jni, {.on_out_of_memory_error = std::bind_front(&IncidentService::on_library_error, this),
                             .on_thread_start = std::bind_front(&IncidentService::on_thread_start, this)});
  run_feature(Feature::kHandleOrigins, [&] { install_handle_hooks(context_.jvm, create_handle_hooks()); });
  native_allocations_.update_sampler(jni);
  start_java_thread(context_.jvm, Feature::kReports, [this](JNIEnv* thread_jni, const std::stop_token& stop_token) {
    // Runs first, so that the first report has the findings.
    run_feature(Feature::kFlagReview, [&] {
      const LocalFrame frame(thread_jni);
      process_memory_.review_flags(thread_jni, context_.heap_pools);
    });
    pipeline_.run_worker(stop_token);
  });
  start_java_thread(context_.jvm, Feature::kTriage, std::bind_front(&LeakMonitor::run_monitor, &leak_monitor_));
  start_native_thread(Feature::kReview, [this] { startup_inspector_.run_inspection(context_); });
}

HandleHooks IncidentService::create_handle_hooks() {
  return {.on_descriptor_opened = std::bind_front(&HandleTracker::on_descriptor_opened, &handles_),
          .on_mapped = std::bind_front(&HandleTracker::on_mapped, &handles_),
          .on_unmapping = std::bind_front(&HandleTracker::on_unmapping, &handles_),
          .on_failure = std::bind_front(&LimitFailureHandler::on_failed_call, &limit_failure_handler_)};
}

bool IncidentService::shut_down() {
  if (!fatal_error_handler_.begin_orderly_exit()) return false;
  context_.flush_events();               // The code cache may have filled since the last sample
  constexpr Duration kFlushMargin = 2s;  // For the rest of the shutdown
  oom_handler_.wait_for_pending_reports(MonotonicClock::now() +
                                        get_exit_timeout(context_.heap_pools.read_used_bytes()) - kFlushMargin);
  run_directory_sink_.save_exit_kind(v1::ENDING_ORDERLY);
  return true;
}

void IncidentService::on_resource_exhausted(JNIEnv* jni, jint flags, const char* description) {
  handle_failure(describe_exhaustion(context_.jvm, jni, flags, description), resolve_current_stack(jni),
                 (flags & JVMTI_RESOURCE_EXHAUSTED_THREADS) == 0);
}

void IncidentService::on_library_error(JNIEnv* jni, jobject error) {
  Frames frames = resolve_current_stack(jni);
  if (auto exhaustion = describe_library_error(context_.jvm, jni, error, frames)) {
    handle_failure(*exhaustion, std::move(frames), false);
  }
}

void IncidentService::handle_failure(const v1::ResourceExhausted& exhaustion, Frames frames, bool is_covered_by_flags) {
  // The agent itself causes these failures: on its own threads, or in a snapshot on this one.
  if (is_agent_thread() || fatal_error_handler_.is_failing_thread()) return;
  Incident incident = record_exhaustion(context_, exhaustion, std::move(frames));
  // Another thread is performing the JVM's actions for the first error, and will reach the exit.
  if (is_covered_by_flags && fatal_error_handler_.is_termination_expected()) return;
  if (context_.options.on_oom == FailureAction::kExit) fatal_error_handler_.exit_for_option(incident);
  // JDK 8 also posts the event on compiler threads, which have no frames and continue.
  if (!incident.failure->frames().empty()) oom_handler_.on_failure(std::move(incident));
}

Frames IncidentService::resolve_current_stack(JNIEnv* jni) {
  return samplers_.resolver.resolve_frames(jni, CurrentStack(context_.jvm).get_frames());
}

void IncidentService::on_object_sampled(JNIEnv* jni, jobject object, jclass type, jlong size) {
  if (samplers_.allocations.on_object_sampled(jni, object, type, size)) leak_monitor_.request_sweep();
}

void IncidentService::on_class_load(JNIEnv* jni, jclass type, jobject loader) {
  samplers_.classes.on_created(jni, type, [&] {
    // A hidden class's address follows the slash.
    const std::string name = get_class_name(context_.jvm.jvmti, type);
    return normalize_name(truncate_utf8(name.substr(0, name.find('/')), kMaxOriginBytes)) + " by " +
           truncate_utf8(get_class_name(context_.jvm.jvmti, jni->GetObjectClass(loader)), kMaxOriginBytes);
  });
}

// The method may be the first of a new library, which is not sampled until the next sweep.
void IncidentService::on_native_method_bind() {
  if (native_allocations_.is_active()) leak_monitor_.request_native_sweep();
}

void IncidentService::on_thread_start(JNIEnv* jni, jthread thread) {
  samplers_.threads.on_created(
      jni, thread, [&] { return normalize_name(truncate_utf8(get_thread_name(jni, thread), kMaxOriginBytes)); });
}

void IncidentService::on_event(const v1::Event& event) {
  if (!event.has_gc_pause() && !event.has_gc_cycle() && !event.has_sample() && !event.has_resource_exhausted()) return;
  history_.add_event(event);
  if (event.has_sample()) limit_failure_handler_.on_sample(event.sample());
  const MutatorTime event_time =
      context_.clock.now() - (UnixClock::now() - from_nanos<UnixTime>(event.time_unix_nanos()));
  if (event.gc_pause().kind() == v1::PAUSE_KIND_FULL) {
    samplers_.allocations.record_old_collection(event_time);
  } else if (event.has_gc_cycle() && !event.gc_cycle().young_only()) {
    // A cycle's event may be posted up to 1 s after its end.
    samplers_.allocations.record_old_collection(event_time - from_nanos(event.gc_cycle().duration_nanos()) - 1s);
  }
}

void IncidentService::add_measures(v1::Measures& measures) const {
  v1::TriageMeasures& triage = *measures.mutable_triage() = leak_monitor_.copy_measures();
  metrics_sink_.add_measures(triage);
  startup_inspector_.add_measures(triage);
  triage.set_sampling(samplers_.allocations.is_enabled());
  if (triage.sampling()) triage.set_sampling_interval_bytes(samplers_.allocations.get_interval_bytes());
  native_allocations_.add_measures(measures);
}

v1::Report IncidentService::request_report() {
  const auto ticket = pipeline_.submit_incident({.trigger = v1::TRIGGER_REQUEST});
  if (!pipeline_.wait_for_report(*ticket, MonotonicClock::now() + kRequestTimeout)) {
    throw_error("the report did not finish within {}", format_duration(kRequestTimeout));
  }
  const Result<v1::Report>& report = ticket->get_outcome().report;
  if (!report) throw_error("{}", report.error());
  return *report;
}

v1::SamplingResponse IncidentService::set_sampling(const v1::SamplingRequest& request) {
  const Result<> result = samplers_.allocations.set_enabled(request.on());
  v1::SamplingResponse response;
  response.set_on(result.has_value());
  response.set_reason(result.error_or(""));
  return response;
}

v1::SamplingResponse IncidentService::set_native_mode(JNIEnv* jni, const v1::NativeSamplingRequest& request) {
  if (!v1::NativeSamplingRequest::Mode_IsValid(request.mode()))
    throw_error("unknown native sampling mode {}", std::to_underlying(request.mode()));
  return native_allocations_.set_mode(jni, static_cast<NativeMode>(request.mode()));
}

}  // namespace jvmwatch
