#include "agent/events/event_queue.h"

#include <utility>

namespace jvmwatch {

void EventQueue::push(const v1::Event& event, uint32_t class_identity) {
  const MonotonicTime now = MonotonicClock::now();
  const auto size = static_cast<uint32_t>(event.ByteSizeLong());
  {
    const std::lock_guard lock(mutex_);
    if (entries_.size() >= kCapacity + (event.has_resource_exhausted() ? kReservedCapacity : 0)) {
      ++dropped_count_;
      return;
    }
    // Reserving first keeps `entries_` and `bytes_` consistent if an allocation throws.
    if (entries_.size() == entries_.capacity()) entries_.reserve(2 * entries_.size() + 16);
    bytes_.resize(bytes_.size() + size);
    event.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(&bytes_[bytes_.size() - size]));
    entries_.push_back({now, class_identity, size});
  }
  consumer_wakeup_.signal();
}

void EventQueue::drain(const std::function<void(QueuedEvent&)>& visit) {
  std::unique_lock lock(mutex_);
  const std::vector<Entry> entries = std::exchange(entries_, {});
  const std::string bytes = std::exchange(bytes_, {});
  lock.unlock();
  QueuedEvent queued;
  for (const char* next = bytes.data(); const Entry& entry : entries) {
    queued.time = entry.time;
    queued.class_identity = entry.class_identity;
    if (queued.event.ParseFromArray(std::exchange(next, next + entry.size), static_cast<int>(entry.size))) {
      visit(queued);
    } else {
      ++dropped_count_;
    }
  }
}

}  // namespace jvmwatch
