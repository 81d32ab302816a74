#include "agent/events/gc_monitor.h"

namespace jvmwatch {

void GcMonitor::on_pause_start() {
  pause_start_time_ = MonotonicClock::now();
  probe_.on_pause_start(pause_start_time_);
}

void GcMonitor::on_pause_finish() {
  if (pause_start_time_.load() == kNotPaused) return;  // The callbacks were enabled during this pause
  const RawPause& pause = probe_.on_pause_end();
  full_gc_count_ += pause.full_collections;
  if (!pauses_.push(pause)) ++dropped_count_;
  pause_start_time_ = kNotPaused;
  consumer_wakeup_.signal();
}

std::vector<QueuedEvent> GcMonitor::drain_pauses() {
  std::vector<QueuedEvent> events;
  pauses_.consume_all([&](const RawPause& raw) {
    for (auto& [start_time, pause] : probe_.describe_pauses(raw)) {
      *events.emplace_back(start_time).event.mutable_gc_pause() = std::move(pause);
    }
  });
  return events;
}

Duration GcMonitor::get_current_pause_duration() const {
  const MonotonicTime start_time = pause_start_time_;
  return start_time == kNotPaused ? 0ns : MonotonicClock::now() - start_time;
}

}  // namespace jvmwatch
