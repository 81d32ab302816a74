#pragma once

#include "agent/incidents/early_warnings.h"
#include "agent/incidents/incident_context.h"
#include "agent/incidents/native_allocation_tracker.h"
#include "agent/incidents/oom_handler.h"
#include "agent/incidents/process_memory_tracker.h"
#include "agent/incidents/run_directory_sink.h"
#include "agent/metrics/gc_cpu.h"
#include "agent/sampling/sampler_set.h"
#include "os/wakeup.h"

namespace jvmwatch {

// The monitor thread: sweeps the samples, evaluates the alarms every second, and submits incidents. It never waits for
// a report.
class LeakMonitor {
 public:
  struct Dependencies {
    const IncidentContext& context;
    SamplerSet& samplers;
    SharedHistory& history;
    ProcessMemoryTracker& process_memory;
    NativeAllocationTracker& native_allocations;

    ReportPipeline& pipeline;
    OomHandler& oom_handler;
    RunDirectorySink& run_directory;
  };

  explicit LeakMonitor(const Dependencies& dependencies)
      : dependencies_(dependencies), max_heap_bytes_(dependencies.context.heap_pools.get_max_bytes()) {}

  // Returns when a stop is requested.
  void run_monitor(JNIEnv* jni, const std::stop_token& stop_token);

  // Lock-free.
  void request_sweep() {
    if (!is_sweep_requested_.exchange(true)) wakeup_.signal();
  }

  // Lock-free.
  void request_native_sweep() {
    if (!is_native_sweep_requested_.exchange(true)) wakeup_.signal();
  }

  // Thread-safe.
  v1::TriageMeasures copy_measures() const;

 private:
  void sweep_if_due(JNIEnv* jni, bool is_tick);
  void on_tick();
  void check_thrashing(const History& history);
  void check_heap_growth(const History& history);
  void check_off_heap_growth(const v1::Sample& sample);
  [[noreturn]] void exit_for_thrashing() const;
  void submit_state_if_due(bool has_changed);

  const Dependencies dependencies_;
  const int64_t max_heap_bytes_;
  EarlyWarnings warnings_{dependencies_.pipeline};
  Wakeup wakeup_;
  std::atomic<bool> is_sweep_requested_ = false, is_native_sweep_requested_ = false;

  // Owned by the monitor thread.
  GcCpuMeter gc_cpu_meter_;
  ReportRateLimiter thrashing_rate_limiter_;
  v1::TriageMeasures measures_;
  int64_t sweep_pause_count_ = 0, tick_pause_count_ = 0;
  std::map<v1::Resource, v1::Limit> limits_;
  std::optional<MonotonicTime> limits_time_;
  std::vector<v1::Resource> saved_warnings_;
  std::shared_ptr<ReportTicket> state_ticket_;
  MonotonicTime state_save_time_;
  Duration state_cpu_time_{};
  bool is_state_stale_ = true;

  mutable std::mutex mutex_;  // A leaf lock
  v1::TriageMeasures published_measures_;
};

}  // namespace jvmwatch
