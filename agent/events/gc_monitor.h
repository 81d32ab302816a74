#pragma once

#include <boost/lockfree/spsc_queue.hpp>

#include <atomic>

#include "agent/events/event_queue.h"
#include "agent/hotspot/pause_probe.h"

namespace jvmwatch {

// Passes GC pauses from the VM thread to the dispatcher through a lock-free queue.
class GcMonitor {
 public:
  GcMonitor(const Jvm& jvm, const PerfCounters& counters, const HeapPools& heap_pools, Wakeup& consumer_wakeup)
      : probe_(jvm, counters, heap_pools), consumer_wakeup_(consumer_wakeup) {}

  // On the VM thread, inside the pause. They take no lock.
  void on_pause_start();
  void on_pause_finish();

  // The queue has a single consumer: these two need the dispatcher's lock.
  std::vector<QueuedEvent> drain_pauses();
  // True if no pause is in progress or queued.
  bool is_idle() const { return pause_start_time_.load() == kNotPaused && pauses_.read_available() == 0; }

  std::vector<v1::GcPause> list_common_pauses() const { return probe_.list_common_pauses(); }

  // Zero outside a pause.
  Duration get_current_pause_duration() const;
  int64_t get_full_gc_count() const { return full_gc_count_; }
  int64_t get_dropped_count() const { return dropped_count_; }

 private:
  static constexpr size_t kQueueCapacity = 1024;
  static constexpr MonotonicTime kNotPaused{};

  PauseProbe probe_;
  Wakeup& consumer_wakeup_;
  boost::lockfree::spsc_queue<RawPause> pauses_{kQueueCapacity};
  std::atomic<MonotonicTime> pause_start_time_ = kNotPaused;
  std::atomic<int64_t> full_gc_count_ = 0;
  std::atomic<int64_t> dropped_count_ = 0;
};

}  // namespace jvmwatch
