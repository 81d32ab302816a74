#include "agent/metrics/metric_registry.h"

#include <gtest/gtest.h>

#include <thread>

#include "agent/metrics/class_loader_metrics.h"
#include "agent/metrics/exhaustion_metrics.h"

namespace jvmwatch {
namespace {

class MetricRegistryTest : public testing::Test {
 protected:
  MetricRegistryTest() {
    dispatcher_.add_subscriber([this](const v1::Event& event) { events_.push_back(event); });
    registry_.emplace_source<ExhaustionMetrics>();
  }

  void push_heap_exhaustion() {
    v1::Event event;
    event.mutable_resource_exhausted()->set_resource(v1::RESOURCE_HEAP);
    dispatcher_.get_queue().push(event);
  }

  int64_t scrape_heap_exhaustion_count() {
    for (const v1::NamedCount& entry : registry_.collect_measures().exhaustions()) {
      if (entry.name() == "heap") return entry.count();
    }
    return -1;
  }

  std::vector<v1::Event> events_;
  EventDispatcher dispatcher_{MonotonicClock::now()};
  MetricRegistry registry_{dispatcher_};
};

TEST_F(MetricRegistryTest, ScrapeIncludesQueuedEventsBeforeAndAfterClose) {
  EXPECT_EQ(scrape_heap_exhaustion_count(), 0);
  push_heap_exhaustion();
  EXPECT_EQ(scrape_heap_exhaustion_count(), 1);
  dispatcher_.close();
  push_heap_exhaustion();
  EXPECT_EQ(scrape_heap_exhaustion_count(), 2);
}

TEST_F(MetricRegistryTest, CollectsSourcesInRegistrationOrder) {
  registry_.add_source([](v1::Measures& measures) { measures.set_processors(2); });
  registry_.add_source([](v1::Measures& measures) { measures.set_processors(measures.processors() * 3); });
  EXPECT_EQ(registry_.collect_measures().processors(), 6);
}

TEST_F(MetricRegistryTest, SampleFollowsQueuedEventsAndSumsDroppedCounts) {
  registry_.add_source([](v1::Measures& measures) { add_count(*measures.mutable_dropped_events(), "queue", 2); });
  registry_.add_source([](v1::Measures& measures) { add_count(*measures.mutable_dropped_events(), "recording", 3); });
  push_heap_exhaustion();
  registry_.dispatch_sample();
  ASSERT_EQ(events_.size(), 2);
  EXPECT_TRUE(events_[0].has_resource_exhausted());
  EXPECT_EQ(events_[1].sample().dropped_events(), 5);
}

TEST_F(MetricRegistryTest, DuplicateClassLoadIsCountedAndDispatchedOnce) {
  registry_.emplace_source<ClassLoaderMetrics>(dispatcher_);
  v1::Event event;
  event.mutable_class_load()->set_name("a.B");
  dispatcher_.get_queue().push(event, 7);
  dispatcher_.get_queue().push(event, 7);
  EXPECT_EQ(registry_.collect_measures().classes_by_loader(0).count(), 1);
  EXPECT_EQ(events_.size(), 1);
}

TEST_F(MetricRegistryTest, ConcurrentScrapeIncludesCallersEvents) {
  constexpr int kThreadCount = 4;
  constexpr int kEventsPerThread = 200;
  std::vector<std::jthread> threads(kThreadCount);
  for (auto& thread : threads) {
    thread = std::jthread([this] {
      for (int i = 0; i < kEventsPerThread; ++i) {
        const int64_t previous_count = scrape_heap_exhaustion_count();
        push_heap_exhaustion();
        EXPECT_GT(scrape_heap_exhaustion_count(), previous_count);
        registry_.dispatch_sample();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(scrape_heap_exhaustion_count(), kThreadCount * kEventsPerThread);
}

}  // namespace
}  // namespace jvmwatch
