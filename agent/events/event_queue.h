#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/time.h"
#include "jvmwatch/v1/events.pb.h"
#include "os/wakeup.h"

namespace jvmwatch {

struct QueuedEvent {
  MonotonicTime time;
  v1::Event event;
  uint32_t class_identity = 0;  // Distinguishes loaded classes that have the same name and loader type
};

// Bounded queue from JVM threads to the dispatcher. Events are stored serialized, so that no thread frees another
// thread's allocations, which would slow down the JVM's own malloc calls.
class EventQueue {
 public:
  static constexpr size_t kCapacity = 32768;
  // Extra capacity for ResourceExhausted events, so that a burst of other events cannot cause one to be dropped.
  static constexpr size_t kReservedCapacity = 256;

  explicit EventQueue(Wakeup& consumer_wakeup) : consumer_wakeup_(consumer_wakeup) {}

  // Thread-safe. Drops and counts the event if the queue is full.
  void push(const v1::Event& event, uint32_t class_identity = 0);

  // Empties the queue, oldest event first. Calls `visit` without the lock, and reuses its argument between calls.
  void drain(const std::function<void(QueuedEvent&)>& visit);

  int64_t get_dropped_count() const { return dropped_count_; }

 private:
  struct Entry {
    MonotonicTime time;
    uint32_t class_identity;
    uint32_t size;
  };

  Wakeup& consumer_wakeup_;
  std::mutex mutex_;  // Leaf lock
  std::vector<Entry> entries_;
  std::string bytes_;
  std::atomic<int64_t> dropped_count_ = 0;
};

}  // namespace jvmwatch
