#pragma once

#include "agent/hotspot/java_threads.h"
#include "agent/hotspot/safepoint_probe.h"
#include "agent/incidents/evidence_collector.h"
#include "agent/incidents/report_pipeline.h"
#include "agent/incidents/run_directory_sink.h"
#include "agent/snapshot/jvm_freezer.h"
#include "os/exit_guards.h"

namespace jvmwatch {

// Handles the error that ends the process: stops the application, reports within get_exit_timeout(), and then makes the
// call that the JVM was about to make. One thread reports while another watches the deadline and the free memory:
//
//   Heap is read            Application is stopped by   Reports          Watches
//   in place                a safepoint                 `exit` thread    VM thread
//   through JVMTI (ZGC)     suspending its threads      failing thread   `exit` thread
class FatalErrorHandler {
 public:
  struct Dependencies {
    const IncidentContext& context;
    const SamplerSet& samplers;
    EvidenceCollector& evidence_collector;
    ReportPipeline& pipeline;
    RunDirectorySink& run_directory;
  };

  explicit FatalErrorHandler(const Dependencies& dependencies) : dependencies_(dependencies) {}

  // Does nothing unless a JVM flag or on_oom=exit can end the process. Throws if interception is impossible.
  void start(JNIEnv* jni);

  // Whether the JVM's flags will end the process because of an error that they cover.
  bool is_termination_expected() const { return has_terminating_flag_ && state_ != State::kReported; }

  // Whether the calling thread is the one whose error is ending the process.
  bool is_failing_thread() const;

  // For on_oom=exit, on the failing thread. Returns only if the JVM is already exiting, or start() failed.
  void exit_for_option(Incident incident);

  // GC callbacks.
  void on_pause_start();
  void on_pause_finish();

  // Call when an orderly exit begins. If a fatal error came first it decides the exit status, so this does not return,
  // except to the thread that terminates the process, which gets false.
  bool begin_orderly_exit();

 private:
  enum class State { kIdle, kReporting, kReported, kExiting };

  struct Request {
    Incident incident;
    std::optional<Termination> termination;  // Absent if a command of the JVM's ends the process
    uintptr_t failing_thread = 0;
    bool is_read_in_place = true;
    MonotonicTime stop_deadline, deadline;
  };

  void on_fatal_exit(const std::string& description, const Termination& termination);
  void on_command_start(const std::string& description);
  Incident make_incident(const std::string& description) const;
  void handle_on_failing_thread(Incident incident, const Termination& termination);
  bool submit_request(Request request);
  void run_exit_thread();
  void report_in_place();
  void watch_report();
  void finish_request();
  void wait_for_pusher(OtlpPusher& pusher, MonotonicTime deadline) const;

  const Dependencies dependencies_;
  std::optional<CurrentJavaThread> current_thread_;
  std::optional<SafepointProbe> safepoint_probe_;
  std::optional<JvmFreezer> freezer_;
  std::atomic<bool> is_started_ = false, has_terminating_flag_ = false;
  std::atomic<State> state_ = State::kIdle;
  std::atomic<bool> is_report_claimed_ = false, is_report_done_ = false, is_finishing_ = false;

  std::mutex mutex_;  // Leaf lock
  ConditionVariable request_submitted_;
  std::optional<Request> request_;  // Constant once set
};

}  // namespace jvmwatch
