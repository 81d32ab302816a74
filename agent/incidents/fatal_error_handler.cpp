#include "agent/incidents/fatal_error_handler.h"

#include <sys/prctl.h>

#include <thread>

#include "agent/hotspot/exit_hooks.h"
#include "agent/hotspot/oom_flags.h"
#include "agent/incidents/exhaustion.h"
#include "agent/incidents/frozen_snapshot_source.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "agent/runtime/native_thread.h"
#include "os/cgroup.h"

namespace jvmwatch {
namespace {

constexpr Duration kStopTimeout = 2s;
constexpr Duration kFlushMargin = 1500ms;       // Before the exit deadline, for the last writes
constexpr Duration kTerminationMargin = 300ms;  // Before the exit deadline, for the kernel to tear down the process
constexpr Duration kWatchInterval = 5ms;
constexpr int64_t kMinAvailableBytes = 16 * kMiB;

thread_local bool has_fatal_error = false;
thread_local bool is_terminating_thread = false;

bool is_java_heap_resource(v1::Resource resource) {
  return resource != v1::RESOURCE_THREADS && resource != v1::RESOURCE_NATIVE && resource != v1::RESOURCE_DIRECT_MEMORY;
}

}  // namespace

void FatalErrorHandler::start(JNIEnv* jni) {
  const Jvm& jvm = dependencies_.context.jvm;
  const bool has_flag = has_terminating_oom_flag(jvm) || has_killing_oom_command(jvm);
  if (!has_flag && dependencies_.context.options.on_oom != FailureAction::kExit) return;
  current_thread_.emplace(jvm, jni);
  freezer_.emplace(jvm, [this] { watch_report(); });
  start_native_thread(Feature::kExit, [this] { run_exit_thread(); });
  is_started_ = true;
  if (!has_flag) return;
  if (SafepointProbe::is_required(jvm)) safepoint_probe_.emplace(jvm, *current_thread_);

  install_exit_hooks(jvm, {.on_fatal_exit = std::bind_front(&FatalErrorHandler::on_fatal_exit, this),
                           .on_command_start = std::bind_front(&FatalErrorHandler::on_command_start, this)});
  has_terminating_flag_ = true;
}

bool FatalErrorHandler::is_failing_thread() const { return has_fatal_error; }

void FatalErrorHandler::on_pause_start() {
  if (is_started_) freezer_->on_pause_start();
}

void FatalErrorHandler::on_pause_finish() {
  if (is_started_) freezer_->on_pause_finish();
}

bool FatalErrorHandler::begin_orderly_exit() {
  State state = State::kIdle;
  if (state_.compare_exchange_strong(state, State::kExiting) || state != State::kReporting) return true;
  if (is_terminating_thread) return false;
  sleep_forever();
}

Incident FatalErrorHandler::make_incident(const std::string& description) const {
  const HeapPools& heap_pools = dependencies_.context.heap_pools;
  v1::ResourceExhausted exhaustion;
  exhaustion.set_description(to_valid_utf8(description));
  exhaustion.set_resource(description.empty()
                              ? (heap_pools.has_ample_free_space() ? v1::RESOURCE_UNKNOWN : v1::RESOURCE_HEAP)
                              : classify_resource(description));
  std::array<char, 16> kernel_name{};  // Until the snapshot has the full name
  prctl(PR_GET_NAME, kernel_name.data());
  exhaustion.set_thread(current_thread_->get_address() != 0 ? to_valid_utf8(kernel_name.data()) : "(unknown)");
  return record_exhaustion(dependencies_.context, exhaustion, {});
}

void FatalErrorHandler::on_fatal_exit(const std::string& description, const Termination& termination) {
  if (has_fatal_error) return;                       // As PID 1, the JVM calls abort() several times
  if (state_ == State::kReporting) sleep_forever();  // on_oom=exit has begun, and ends the process
  if (state_ == State::kIdle) handle_on_failing_thread(make_incident(description), termination);
}

void FatalErrorHandler::on_command_start(const std::string& description) {
  if (!has_killing_oom_command(dependencies_.context.jvm) || state_ != State::kIdle) return;
  if (submit_request({.incident = make_incident(description)})) freezer_->freeze();
}

void FatalErrorHandler::exit_for_option(Incident incident) {
  if (!is_started_) return;
  if (is_java_heap_resource(incident.resource))
    run_feature(Feature::kExit, [&] { wait_for_heap_dump(dependencies_.context.jvm); });
  const auto exit_with_message = [](int status) {
    log_message("terminating the JVM because of on_oom=exit");
    flush_log(MonotonicClock::now() + 100ms);
    _exit(status);
  };
  handle_on_failing_thread(std::move(incident), {exit_with_message, kOomExitStatus});
}

// Returns only if the JVM's orderly exit or its command has already begun.
void FatalErrorHandler::handle_on_failing_thread(Incident incident, const Termination& termination) {
  const IncidentContext& context = dependencies_.context;
  const bool is_read_in_place =
      context.run.collector() != v1::COLLECTOR_ZGC && is_java_heap_resource(incident.resource);
  if (!submit_request({std::move(incident), termination, current_thread_->get_address(), is_read_in_place})) {
    if (state_ == State::kReporting) sleep_forever();
    return;
  }
  has_fatal_error = true;
  // The thread is committed from here on: it cannot return to the JVM after its state has changed.
  run_feature(Feature::kFatalErrors, [&] {
    const bool needs_probe =
        safepoint_probe_ && request_->failing_thread != 0 && current_thread_->is_running(request_->failing_thread);
    JNIEnv* jni = current_thread_->enter_native_state();
    if (jni == nullptr) return;
    if (needs_probe && !safepoint_probe_->wait_until_jvm_is_enterable([&] { return freezer_->is_stopping(); })) {
      current_thread_->block_safepoints();
      return freezer_->freeze();
    }

    if (is_read_in_place) return freezer_->request_safepoint(jni);
    suspend_application_threads(context.jvm, jni);
    if (is_report_claimed_.exchange(true)) return;
    Incident described = request_->incident;
    dependencies_.evidence_collector.describe_current_thread(jni, *described.failure);
    dependencies_.pipeline.report_fatal_incident(described, dependencies_.evidence_collector);
    is_report_done_ = true;
  });
  sleep_forever();
}

bool FatalErrorHandler::submit_request(Request request) {
  if (State state = State::kIdle; !state_.compare_exchange_strong(state, State::kReporting)) return false;
  const MonotonicTime now = MonotonicClock::now(),
                      exit_deadline = now + get_exit_timeout(request.incident.heap_used_bytes);
  if (request.termination) schedule_termination(*request.termination, exit_deadline - kTerminationMargin);
  request.incident.is_fatal = true;
  // Only a Java thread can request a safepoint, so the application would keep running during a wait.
  request.stop_deadline = request.termination && request.failing_thread == 0 ? now : now + kStopTimeout;
  request.deadline = exit_deadline - kFlushMargin;
  const std::lock_guard lock(mutex_);
  request_ = std::move(request);
  if (request_->is_read_in_place) freezer_->arm();
  request_submitted_.notify_all();
  return true;
}

void FatalErrorHandler::run_exit_thread() {
  {
    std::unique_lock lock(mutex_);
    request_submitted_.wait_until(lock, MonotonicTime::max(), [&] { return request_.has_value(); });
  }
  while (!request_->is_read_in_place && !is_report_claimed_ && MonotonicClock::now() < request_->stop_deadline) {
    std::this_thread::sleep_for(kWatchInterval);
  }
  if (is_report_claimed_.exchange(true)) return watch_report();
  run_feature(Feature::kReports, [&] { report_in_place(); });
  is_report_done_ = true;
  if (request_->termination) finish_request();
}

void FatalErrorHandler::report_in_place() {
  FrozenSnapshotSource source(dependencies_.context, dependencies_.samplers, *freezer_,
                              {request_->failing_thread, request_->stop_deadline, request_->deadline});
  dependencies_.pipeline.report_fatal_incident(request_->incident, source);
}

// Ends the process early rather than let the analysis get it killed, which would change the exit status.
void FatalErrorHandler::watch_report() {
  run_feature(Feature::kExit, [&] {
    constexpr Duration kDraftTimeout = 200ms;
    const MonotonicTime draft_deadline = MonotonicClock::now() + kDraftTimeout;
    for (MonotonicTime memory_check_time = draft_deadline; !is_report_done_ && !has_suspended_faulting_thread();) {
      const MonotonicTime now = MonotonicClock::now();
      if (now >= request_->deadline) return;
      if (now >= memory_check_time) {
        constexpr int64_t kMaxGrowthBytesPerMillisecond = 4 * kMiB;
        const int64_t headroom_bytes = read_cgroup_stats().get_available_memory_bytes() - kMinAvailableBytes;
        if (headroom_bytes < 0) return;
        memory_check_time = now + std::min<int64_t>(headroom_bytes / kMaxGrowthBytesPerMillisecond, 200) * 1ms;
      }
      std::this_thread::sleep_for(kWatchInterval);
    }
  });
  finish_request();
}

// An unfinished analysis still allocates, and must not get the process killed during the wait.
void FatalErrorHandler::wait_for_pusher(OtlpPusher& pusher, MonotonicTime deadline) const {
  while (is_report_done_ || read_cgroup_stats().get_available_memory_bytes() >= 2 * kMinAvailableBytes) {
    const MonotonicTime now = MonotonicClock::now();
    if (now >= deadline || pusher.wait_for_flush(std::min(deadline, now + kWatchInterval))) return;
  }
}

void FatalErrorHandler::finish_request() {
  if (is_finishing_.exchange(true)) sleep_forever();
  const MonotonicTime flush_deadline = request_->deadline + kFlushMargin - 2 * kTerminationMargin;
  OtlpPusher* const pusher = dependencies_.context.otlp_pusher;
  run_feature(Feature::kExit, [&] {
    dependencies_.pipeline.flush_drafts();
    if (pusher != nullptr) pusher->request_flush();
    dependencies_.run_directory.save_exit_kind(v1::ENDING_AFTER_REPORT);
    dependencies_.run_directory.flush_files();
    if (pusher != nullptr)
      wait_for_pusher(*pusher,
                      std::min<MonotonicTime>(flush_deadline, MonotonicClock::now() + OtlpPusher::kExitTimeout));
  });
  flush_log(flush_deadline);
  restore_fault_handlers();
  if (!request_->termination) {
    state_ = State::kReported;
    return;
  }
  if (request_->termination->is_abort) terminate_on_scheduling_thread();
  is_terminating_thread = true;

  request_->termination->function(request_->termination->status);
}

}  // namespace jvmwatch
