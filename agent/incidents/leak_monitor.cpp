#include "agent/incidents/leak_monitor.h"

#include <unistd.h>

#include <format>

#include "agent/hotspot/oom_flags.h"
#include "agent/incidents/resource_limits.h"
#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "analysis/gc/pools.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

constexpr Duration kFirstTickDelay = 400ms;
constexpr Duration kTickInterval = 1s;
constexpr Duration kLimitRefreshInterval = 1min;

std::string format_thrashing_evidence(const GcPressure& pressure, const GcCpuMeter::Load& load,
                                      int64_t max_heap_bytes) {
  const bool is_caused_by_pauses = is_thrashing(pressure, max_heap_bytes, 0, 0);
  const double fraction =
      is_caused_by_pauses ? pressure.pause_fraction : std::min(1.0, load.gc_cores / load.process_cores);
  return std::format("For {} the collector took {:.0f}% of the {}, and the heap never fell below {}.",
                     format_duration(pressure.window), 100 * fraction, is_caused_by_pauses ? "time" : "CPU time",
                     format_bytes(pressure.min_heap_bytes));
}

}  // namespace

void LeakMonitor::run_monitor(JNIEnv* jni, const std::stop_token& stop_token) {
  const std::stop_callback wake(stop_token, [&] { wakeup_.signal(); });
  MonotonicTime next_tick_time = MonotonicClock::now() + kFirstTickDelay;
  while (!stop_token.stop_requested()) {
    const bool is_tick = MonotonicClock::now() >= next_tick_time;
    run_feature(Feature::kTriage, [&] {
      const LocalFrame frame(jni);
      sweep_if_due(jni, is_tick);
      if (is_native_sweep_requested_.exchange(false) || is_tick) dependencies_.native_allocations.update_sampler(jni);
      if (is_tick) on_tick();
    });
    if (is_tick) next_tick_time = MonotonicClock::now() + kTickInterval;
    wakeup_.wait_until(next_tick_time);
  }
}

void LeakMonitor::sweep_if_due(JNIEnv* jni, bool is_tick) {
  // A concurrent collector clears references after its pauses, so one more sweep follows the last pause.
  const bool has_new_pauses = sweep_pause_count_ != dependencies_.context.clock.get_pause_count();
  if (!is_sweep_requested_ && !(is_tick && has_new_pauses)) return;
  // If a report holds the mutex, the sweep is still due at the next tick.
  const std::unique_lock lock(dependencies_.samplers.sweep_mutex, std::try_to_lock);
  if (!lock) return;
  sweep_pause_count_ = tick_pause_count_;
  dependencies_.samplers.sweep_samples(jni);
  is_sweep_requested_ = false;
}

void LeakMonitor::on_tick() {
  const int64_t pause_count = dependencies_.context.clock.get_pause_count();
  const bool has_collected = std::exchange(tick_pause_count_, pause_count) != pause_count;
  dependencies_.samplers.allocations.reduce_interval();
  const v1::Sample sample = dependencies_.history.copy_last_sample();
  const auto breakdown = dependencies_.process_memory.try_poll_breakdown(sample, dependencies_.history);
  if (breakdown) *measures_.mutable_account() = *breakdown;
  if (has_collected || measures_.thrashing() || measures_.has_heap_exhaustion_seconds() ||
      warnings_.is_raised(v1::RESOURCE_HEAP)) {
    const History history = dependencies_.history.copy_history();
    if (history.get_series(v1::RESOURCE_HEAP).get_last_value() < max_heap_bytes_ / 2) {
      dependencies_.oom_handler.record_heap_recovery();
    }
    check_thrashing(history);
    check_heap_growth(history);
  }
  check_off_heap_growth(sample);
  if (breakdown)
    dependencies_.native_allocations.check_growth(dependencies_.history, *breakdown, limits_[v1::RESOURCE_NATIVE]);
  submit_state_if_due(has_collected || breakdown);
  const std::lock_guard lock(mutex_);
  published_measures_ = measures_;
}

void LeakMonitor::check_thrashing(const History& history) {
  const GcPressure pressure = history.compute_gc_pressure();
  const bool may_be_stalled =
      is_concurrent(dependencies_.context.run.collector()) && is_heap_persistently_full(pressure, max_heap_bytes_);
  if (!may_be_stalled) gc_cpu_meter_.reset();
  const GcCpuMeter::Load load = may_be_stalled ? gc_cpu_meter_.measure_load() : GcCpuMeter::Load();
  measures_.set_thrashing(is_thrashing(pressure, max_heap_bytes_, load.gc_cores, load.process_cores));
  if (!measures_.thrashing() || !thrashing_rate_limiter_.try_acquire(0, 0, MonotonicClock::now())) return;
  Incident incident{.trigger = v1::TRIGGER_THRASHING,
                    .heap_used_bytes = pressure.min_heap_bytes,
                    .trigger_evidence = format_thrashing_evidence(pressure, load, max_heap_bytes_)};
  if (dependencies_.context.options.on_thrash == FailureAction::kExit) {
    incident.is_fatal = true;
    incident.on_complete = [this] { exit_for_thrashing(); };
  }
  dependencies_.pipeline.submit_incident(std::move(incident));
}

void LeakMonitor::check_heap_growth(const History& history) {
  const auto state = compute_heap_state(history, max_heap_bytes_);
  if (!state) return;
  warnings_.update_alarm(v1::RESOURCE_HEAP, *state, history.now());
  const bool has_growth = state->growth.kind != Growth::Kind::kNone;
  const double rate = has_growth ? state->growth.trend.growth_per_second() : 0;
  measures_.set_live_set_growth_bytes_per_second(rate);
  measures_.clear_heap_exhaustion_seconds();
  // A forecast from growth that may still level off would page for a cache that is filling.
  if (has_growth && (state->growth.is_long_term() || warnings_.is_raised(v1::RESOURCE_HEAP))) {
    measures_.set_heap_exhaustion_seconds(std::max(0.0, max_heap_bytes_ - state->used) / rate);
  }
}

void LeakMonitor::check_off_heap_growth(const v1::Sample& sample) {
  if (sample.pools().empty()) return;
  if (!limits_time_ || MonotonicClock::now() - *limits_time_ >= kLimitRefreshInterval) {
    limits_ =
        read_resource_limits(dependencies_.context.jvm, sample, dependencies_.process_memory.copy_state().cgroup_stats);
    limits_time_ = MonotonicClock::now();
  }
  std::optional<History> history;
  for (const ResourceDefinition* definition : get_resource_definitions()) {
    const v1::Resource resource = definition->resource;
    const std::optional<int64_t> used = definition->read_limited_usage(sample);
    v1::Limit& limit = limits_[resource];
    if (!used || !limit.has_value()) continue;
    if (*used < kLongTermWarningOccupancy * limit.value() && !warnings_.is_raised(resource)) continue;
    limit.set_used(*used);
    if (!history) history = dependencies_.history.copy_history();
    warnings_.update_alarm(resource, compute_off_heap_state(*history, resource, limit), history->now());
  }
}

void LeakMonitor::exit_for_thrashing() const {
  run_feature(Feature::kExit, [&] {
    dependencies_.run_directory.save_exit_kind(v1::ENDING_AFTER_REPORT);
    dependencies_.run_directory.flush_files();
    if (OtlpPusher* pusher = dependencies_.context.otlp_pusher)
      pusher->shut_down(MonotonicClock::now() + OtlpPusher::kExitTimeout);
  });
  log_message("terminating the JVM because of on_thrash=exit");
  flush_log(MonotonicClock::now() + 1s);
  _exit(kOomExitStatus);
}

// While anything changes, the interval grows from one tick to 10 s with the uptime, and up to 60 s to keep the cost
// within 0.1% of a core.
void LeakMonitor::submit_state_if_due(bool has_changed) {
  std::vector<v1::Resource> warnings = warnings_.list_raised();
  is_state_stale_ = is_state_stale_ || has_changed || warnings != saved_warnings_;
  if (state_ticket_) {
    if (!state_ticket_->is_complete()) return;
    const ReportOutcome& outcome = state_ticket_->get_outcome();
    state_save_time_ = outcome.end_time;
    state_cpu_time_ = outcome.cpu_time;
    is_state_stale_ = is_state_stale_ || !outcome.report;
    state_ticket_.reset();
  }
  const Duration base_interval = std::min<Duration>(dependencies_.context.clock.now().time_since_epoch() / 30, 10s);
  const Duration interval = std::clamp<Duration>(1000 * state_cpu_time_, base_interval, 60s);
  if (!is_state_stale_ || MonotonicClock::now() - state_save_time_ < interval) return;
  state_ticket_ = dependencies_.pipeline.submit_incident(
      {.trigger = v1::TRIGGER_PERIODIC, .list_warnings = [this] { return warnings_.list_raised(); }});
  saved_warnings_ = std::move(warnings);
  is_state_stale_ = false;
}

v1::TriageMeasures LeakMonitor::copy_measures() const {
  std::unique_lock lock(mutex_);
  v1::TriageMeasures measures = published_measures_;
  lock.unlock();
  warnings_.add_measures(measures);
  return measures;
}

}  // namespace jvmwatch
