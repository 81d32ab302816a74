#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "agent/events/event_queue.h"

namespace jvmwatch {

// Drains the event queue and the GC pause queue, timestamps each event and calls the subscribers.
//
// Every callback runs under the dispatcher's lock, on the thread that drains. A callback may take leaf locks. It must
// not block, do I/O, enter the JVM or call the dispatcher, so a drain completes even while the JVM is paused.
class EventDispatcher {
 public:
  // Removes and returns the pending GC pauses, oldest first.
  using PauseSource = std::function<std::vector<QueuedEvent>()>;
  // Runs first. May modify the event; returns false to discard it.
  using Preprocessor = std::function<bool(QueuedEvent&)>;
  using Subscriber = std::function<void(const v1::Event&)>;

  explicit EventDispatcher(MonotonicTime jvm_start_time) : jvm_start_time_(jvm_start_time) {}

  // Not thread-safe: call these before the first drain.
  void set_pause_source(PauseSource source) { pause_source_ = std::move(source); }
  void add_preprocessor(Preprocessor preprocessor) { preprocessors_.push_back(std::move(preprocessor)); }
  // An aggregator is a subscriber that runs before the others and still receives events after close().
  void add_aggregator(Subscriber aggregator) { aggregators_.push_back(std::move(aggregator)); }
  void add_subscriber(Subscriber subscriber) { subscribers_.push_back(std::move(subscriber)); }

  EventQueue& get_queue() { return queue_; }
  // Producers signal it when there is an event to drain.
  Wakeup& get_wakeup() { return wakeup_; }

  void drain_queues();

  // Drains, then calls `read_state` under the same lock, so that no event is dispatched while it runs.
  void drain_and_call(const std::function<void()>& read_state);

  // Drains, then dispatches the result of `create_event` under the same lock.
  void drain_and_dispatch(const std::function<v1::Event()>& create_event);

  // Drains, then dispatches VmExit, which is the last event that the subscribers receive.
  void close();

 private:
  void drain_locked();
  void dispatch_event(QueuedEvent& queued);

  const MonotonicTime jvm_start_time_;
  Wakeup wakeup_;
  EventQueue queue_{wakeup_};
  PauseSource pause_source_;
  std::vector<Preprocessor> preprocessors_;
  std::vector<Subscriber> aggregators_;
  std::vector<Subscriber> subscribers_;

  std::mutex mutex_;
  Duration unix_clock_offset_{};  // Unix time minus monotonic time. Read for each drain, as the clock may be set
  bool is_closed_ = false;
};

}  // namespace jvmwatch
