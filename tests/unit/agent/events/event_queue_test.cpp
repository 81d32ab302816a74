#include "agent/events/event_queue.h"

#include <gtest/gtest.h>

#include <thread>

namespace jvmwatch {
namespace {

TEST(EventQueue, DeliversOrCountsEveryEventUnderContention) {
  constexpr int kThreadCount = 4;
  constexpr int64_t kEventsPerThread = 12'000;
  Wakeup wakeup;
  EventQueue queue(wakeup);
  int64_t drained_count = 0;
  const auto drain_queue = [&] { queue.drain([&](const QueuedEvent&) { ++drained_count; }); };
  std::atomic<int> running_count = kThreadCount;
  std::vector<std::jthread> producers(kThreadCount);
  for (auto& producer : producers) {
    producer = std::jthread([&] {
      for (int i = 0; i < kEventsPerThread; ++i) queue.push({});
      --running_count;
    });
  }
  while (running_count > 0) {
    wakeup.wait_until(MonotonicClock::now() + 10ms);
    drain_queue();
  }
  drain_queue();
  EXPECT_EQ(drained_count + queue.get_dropped_count(), kThreadCount * kEventsPerThread);
}

TEST(EventQueue, AcceptsResourceExhaustedWhenFull) {
  Wakeup wakeup;
  EventQueue queue(wakeup);
  for (size_t i = 0; i < EventQueue::kCapacity + 5; ++i) queue.push({});
  v1::Event exhausted;
  exhausted.mutable_resource_exhausted();
  queue.push(exhausted);
  EXPECT_EQ(queue.get_dropped_count(), 5);
  v1::Event last_event;
  queue.drain([&](const QueuedEvent& queued) { last_event = queued.event; });
  EXPECT_TRUE(last_event.has_resource_exhausted());
  EXPECT_TRUE(wakeup.wait_until(MonotonicTime()));
  EXPECT_FALSE(wakeup.wait_until(MonotonicTime()));
}

}  // namespace
}  // namespace jvmwatch
