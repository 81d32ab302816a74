#include "agent/metrics/class_loader_metrics.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

class ClassLoaderMetricsTest : public testing::Test {
 protected:
  static constexpr int kMaxClasses = 10;

  static v1::Event make_load_event() {
    v1::Event event;
    event.mutable_class_load()->set_name("a.B");
    event.mutable_class_load()->set_loader("Webapp");
    return event;
  }

  void load_class(uint32_t identity) { dispatcher_.get_queue().push(make_load_event(), identity); }

  std::optional<int64_t> collect_count() {
    v1::Measures measures;
    dispatcher_.drain_and_call([&] { metrics_.collect(measures, MonotonicClock::now()); });
    return measures.classes_by_loader().empty() ? std::nullopt : std::optional(measures.classes_by_loader(0).count());
  }

  EventDispatcher dispatcher_{MonotonicClock::now()};
  ClassLoaderMetrics metrics_{dispatcher_, kMaxClasses};
};

TEST_F(ClassLoaderMetricsTest, ResynchronizesAfterDroppedEventAndKeepsConcurrentLoads) {
  for (size_t index = 0; index < EventQueue::kCapacity; ++index) load_class(1);
  EXPECT_FALSE(metrics_.should_resynchronize(1));
  load_class(2);
  EXPECT_EQ(collect_count(), 1);
  EXPECT_TRUE(metrics_.should_resynchronize(2));
  metrics_.resynchronize_table([&](const ClassVisitor& visit) {
    for (const uint32_t identity : {1, 2, 3}) visit(make_load_event(), identity);
    load_class(3);
    load_class(4);
  });
  EXPECT_EQ(collect_count(), 4);
  EXPECT_FALSE(metrics_.should_resynchronize(4));
}

TEST_F(ClassLoaderMetricsTest, OmitsCountsAfterOverflowUntilClassesFit) {
  for (int identity = 1; identity <= kMaxClasses + 1; ++identity) load_class(identity);
  EXPECT_EQ(collect_count(), std::nullopt);
  EXPECT_FALSE(metrics_.should_resynchronize(kMaxClasses + 1));
  EXPECT_TRUE(metrics_.should_resynchronize(1));
  metrics_.resynchronize_table([&](const ClassVisitor& visit) { visit(make_load_event(), 1); });
  EXPECT_EQ(collect_count(), 1);
}

}  // namespace
}  // namespace jvmwatch
