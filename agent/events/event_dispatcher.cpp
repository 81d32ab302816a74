#include "agent/events/event_dispatcher.h"

namespace jvmwatch {

void EventDispatcher::drain_queues() {
  const std::lock_guard lock(mutex_);
  drain_locked();
}

void EventDispatcher::drain_and_call(const std::function<void()>& read_state) {
  const std::lock_guard lock(mutex_);
  drain_locked();
  read_state();
}

void EventDispatcher::drain_and_dispatch(const std::function<v1::Event()>& create_event) {
  drain_and_call([&] {
    QueuedEvent queued{.event = create_event()};
    queued.time = MonotonicClock::now();
    dispatch_event(queued);
  });
}

void EventDispatcher::close() {
  drain_and_call([&] {
    QueuedEvent queued{.time = MonotonicClock::now()};
    queued.event.mutable_vm_exit();
    dispatch_event(queued);
    is_closed_ = true;
  });
}

// Merges the two queues by time.
void EventDispatcher::drain_locked() {
  unix_clock_offset_ = UnixClock::now().time_since_epoch() - MonotonicClock::now().time_since_epoch();
  std::vector<QueuedEvent> pauses = pause_source_ ? pause_source_() : std::vector<QueuedEvent>();
  auto pause = pauses.begin();
  queue_.drain([&](QueuedEvent& queued) {
    while (pause != pauses.end() && pause->time <= queued.time) dispatch_event(*pause++);
    dispatch_event(queued);
  });
  while (pause != pauses.end()) dispatch_event(*pause++);
}

void EventDispatcher::dispatch_event(QueuedEvent& queued) {
  for (const Preprocessor& preprocessor : preprocessors_) {
    if (!preprocessor(queued)) return;
  }
  queued.event.set_uptime_nanos(to_nanos(queued.time - jvm_start_time_));
  queued.event.set_time_unix_nanos(to_nanos(queued.time + unix_clock_offset_));
  for (const Subscriber& aggregator : aggregators_) aggregator(queued.event);
  if (is_closed_) return;
  for (const Subscriber& subscriber : subscribers_) subscriber(queued.event);
}

}  // namespace jvmwatch
