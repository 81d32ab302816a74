#include "agent/events/event_dispatcher.h"

#include <gtest/gtest.h>

#include <thread>

namespace jvmwatch {
namespace {

class EventDispatcherTest : public testing::Test {
 protected:
  EventDispatcherTest() {
    dispatcher_.add_subscriber([this](const v1::Event& event) { events_.push_back(event); });
  }

  void push_class_load(const std::string& name) {
    v1::Event event;
    event.mutable_class_load()->set_name(name);
    dispatcher_.get_queue().push(event);
  }

  std::vector<v1::Event> events_;
  EventDispatcher dispatcher_{MonotonicClock::now() - 1h};
};

TEST_F(EventDispatcherTest, TimestampsEventWithItsEnqueueTime) {
  const UnixTime start_time = UnixClock::now();
  push_class_load("a.B");
  const UnixTime end_time = UnixClock::now();
  std::this_thread::sleep_for(100ms);
  dispatcher_.drain_queues();
  ASSERT_EQ(events_.size(), 1);
  EXPECT_GE(events_[0].time_unix_nanos(), to_nanos(start_time - 50ms));
  EXPECT_LE(events_[0].time_unix_nanos(), to_nanos(end_time + 50ms));
  EXPECT_GE(events_[0].uptime_nanos(), to_nanos(1h));
  EXPECT_LT(events_[0].uptime_nanos(), to_nanos(1h + 1min));
}

TEST_F(EventDispatcherTest, MergesPausesWithQueuedEventsByTime) {
  std::vector<QueuedEvent> pauses;
  pauses.emplace_back(MonotonicClock::now() - 1s).event.mutable_gc_pause();
  pauses.emplace_back(MonotonicClock::now() + 1h).event.mutable_gc_pause();
  dispatcher_.set_pause_source([&] { return std::exchange(pauses, {}); });
  push_class_load("a.B");
  dispatcher_.drain_queues();
  ASSERT_EQ(events_.size(), 3);
  EXPECT_TRUE(events_[0].has_gc_pause());
  EXPECT_TRUE(events_[1].has_class_load());
  EXPECT_TRUE(events_[2].has_gc_pause());
}

TEST_F(EventDispatcherTest, PreprocessorModifiesOrDiscardsEvent) {
  dispatcher_.add_preprocessor([](QueuedEvent& queued) {
    queued.event.mutable_class_load()->set_loader("app");
    return queued.event.class_load().name() != "a.Duplicate";
  });
  push_class_load("a.Duplicate");
  push_class_load("a.B");
  dispatcher_.drain_queues();
  ASSERT_EQ(events_.size(), 1);
  EXPECT_EQ(events_[0].class_load().name(), "a.B");
  EXPECT_EQ(events_[0].class_load().loader(), "app");
}

TEST_F(EventDispatcherTest, OnlyAggregatorsReceiveEventsAfterClose) {
  int aggregated_count = 0;
  dispatcher_.add_aggregator([&](const v1::Event&) { ++aggregated_count; });
  push_class_load("a.Before");
  dispatcher_.close();
  push_class_load("a.After");
  dispatcher_.drain_queues();
  ASSERT_EQ(events_.size(), 2);
  EXPECT_EQ(events_[0].class_load().name(), "a.Before");
  EXPECT_TRUE(events_[1].has_vm_exit());
  EXPECT_EQ(aggregated_count, 3);
}

TEST_F(EventDispatcherTest, ConcurrentDrainsDeliverEachEventOnceInProducerOrder) {
  constexpr int kThreadCount = 4;
  constexpr int kEventsPerThread = 2000;
  std::vector<std::jthread> threads;
  threads.reserve(kThreadCount);
  for (int thread_index = 0; thread_index < kThreadCount; ++thread_index) {
    threads.emplace_back([this, thread_index] {
      for (int sequence_number = 0; sequence_number < kEventsPerThread; ++sequence_number) {
        v1::Event event;
        event.mutable_thread_start()->set_os_id(thread_index);
        event.mutable_thread_start()->set_name(std::to_string(sequence_number));
        dispatcher_.get_queue().push(event);
        if (sequence_number % 16 == 0) dispatcher_.drain_and_call([this] { EXPECT_FALSE(events_.empty()); });
      }
      dispatcher_.drain_queues();
    });
  }
  threads.clear();
  ASSERT_EQ(events_.size(), kThreadCount * kEventsPerThread);
  std::vector<int> next_sequence_numbers(kThreadCount);
  for (const v1::Event& event : events_) {
    ASSERT_EQ(event.thread_start().name(), std::to_string(next_sequence_numbers[event.thread_start().os_id()]++));
  }
}

}  // namespace
}  // namespace jvmwatch
