#pragma once

#include <map>
#include <string_view>

#include "agent/events/event_queue.h"
#include "agent/events/gc_monitor.h"
#include "agent/hotspot/jvm.h"
#include "agent/runtime/scheduler.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

struct PolledValues {
  v1::Measures measures;
  std::map<std::string_view, MonotonicTime> update_times;  // By PollSettings::source
};

// State that the tasks share. Only the `poll` thread uses it.
struct PollContext {
  // Whether the agent's own small allocations are safe from triggering a futile GC or an OutOfMemoryError.
  bool can_allocate() const {
    const bool is_cooling_down =
        gc_monitor.get_full_gc_count() != full_gc_count || MonotonicClock::now() < cooldown_deadline;
    return is_cooling_down ? heap_pools.has_ample_free_space() : heap_pools.can_allocate();
  }

  const Jvm& jvm;
  JNIEnv* jni;
  const HeapPools& heap_pools;
  const GcMonitor& gc_monitor;
  EventQueue& event_queue;

  PolledValues values;
  // Full GCs precede nearly every OutOfMemoryError, even if eden has free space, so each one starts a cooldown.
  int64_t full_gc_count = 0;
  MonotonicTime cooldown_deadline;
  bool have_pools_changed = true;
  // As of the last count of thread states.
  int64_t thread_count = 0;
  int64_t blocked_count = 0;      // Waiting to enter a monitor
  int64_t lock_waiter_count = 0;  // Blocked or parked
};

struct PollSettings {
  std::string_view source;  // Label value of jvmwatch_data_age_seconds
  Feature feature;
  TaskSchedule schedule;
  bool needs_java_heap = false;  // If set, the task is skipped unless PollContext::can_allocate()
};

// One periodic read that enters the JVM. A subclass defines `static constexpr PollSettings kSettings`.
class PollTask {
 public:
  virtual ~PollTask() = default;

  // Runs inside a JNI local frame. Returns true if it updated its part of `context.values.measures`.
  virtual bool poll(PollContext& context, MonotonicTime now) = 0;
};

}  // namespace jvmwatch
