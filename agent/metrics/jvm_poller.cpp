#include "agent/metrics/jvm_poller.h"

#include "agent/jvm/java_thread.h"
#include "agent/jvm/jni_support.h"
#include "agent/metrics/named_counts.h"

namespace jvmwatch {
namespace {

// The first round loads the management classes. The delay keeps that out of start-up and of short-lived JVMs.
constexpr Duration kInitialDelay = 250ms;
constexpr Duration kRoundInterval = 1s;
constexpr Duration kFirstRoundTimeout = 800ms;
constexpr Duration kFullGcCooldown = 10s;

}  // namespace

JvmPoller::JvmPoller(const Jvm& jvm, const HeapPools& heap_pools, const GcMonitor& gc_monitor, EventQueue& event_queue,
                     SafepointMetrics& safepoints)
    : safepoints_(safepoints), context_{jvm, nullptr, heap_pools, gc_monitor, event_queue} {}

void JvmPoller::start() {
  start_java_thread(context_.jvm, Feature::kPoll, [this](JNIEnv* jni, const std::stop_token& stop_token) {
    context_.jni = jni;
    scheduler_.run_rounds(stop_token, kInitialDelay, kRoundInterval, std::bind_front(&JvmPoller::run_round, this));
  });
}

void JvmPoller::schedule_task(const PollSettings& settings, std::shared_ptr<PollTask> task) {
  const auto update = [this, settings, task = std::move(task)](MonotonicTime now) {
    return run_task(settings, *task, now);
  };
  scheduler_.add_task({settings.feature, settings.schedule, update});
}

bool JvmPoller::run_task(const PollSettings& settings, PollTask& task, MonotonicTime now) {
  if (settings.needs_java_heap && !context_.can_allocate()) return false;
  try {
    const LocalFrame frame(context_.jni);
    if (!task.poll(context_, now)) return false;
  } catch (const std::runtime_error&) {
    // An OutOfMemoryError on a full heap is not a poller failure.
    if (context_.heap_pools.has_ample_free_space()) throw;
    return false;
  }
  context_.values.update_times[settings.source] = now;
  return true;
}

void JvmPoller::run_round(MonotonicTime now) {
  const int64_t full_gc_count = context_.gc_monitor.get_full_gc_count();
  if (std::exchange(context_.full_gc_count, full_gc_count) != full_gc_count) {
    context_.cooldown_deadline = now + kFullGcCooldown;
  }
  safepoints_.on_jvm_enter();
  scheduler_.run_due_tasks(now);
  safepoints_.on_jvm_leave();
  {
    const std::lock_guard lock(mutex_);
    published_values_ = context_.values;
    is_ready_ = true;
  }
  ready_condition_.notify_all();
}

void JvmPoller::wait_until_ready() {
  std::unique_lock lock(mutex_);
  if (is_ready_) return;
  request_round();
  ready_condition_.wait_until(lock, MonotonicClock::now() + kFirstRoundTimeout, [&] { return is_ready_; });
  is_ready_ = true;
}

void JvmPoller::collect(v1::Measures& measures, MonotonicTime now) {
  const std::lock_guard lock(mutex_);
  measures.MergeFrom(published_values_.measures);
  for (const auto& [source, update_time] : published_values_.update_times) {
    add_count(*measures.mutable_data_age_nanos(), source, to_nanos(std::max(0ns, now - update_time)));
  }
}

}  // namespace jvmwatch
