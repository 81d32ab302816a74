#include "analysis/gc/gc_model.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

class GcModelTest : public testing::Test {
 protected:
  static void add_pool(google::protobuf::RepeatedPtrField<v1::PoolChange>& pools, v1::PoolRole role, int64_t bytes) {
    v1::PoolChange& pool = *pools.Add();
    pool.set_role(role);
    pool.set_before_bytes(500);
    pool.set_after_bytes(bytes);
  }

  static v1::Event make_pause(v1::PauseKind kind, int64_t old_bytes, int64_t eden_bytes = 0) {
    v1::Event event;
    v1::GcPause& pause = *event.mutable_gc_pause();
    pause.set_kind(kind);
    add_pool(*pause.mutable_pools(), v1::POOL_ROLE_EDEN, eden_bytes);
    add_pool(*pause.mutable_pools(), v1::POOL_ROLE_SURVIVOR, 0);
    add_pool(*pause.mutable_pools(), v1::POOL_ROLE_OLD, old_bytes);
    return event;
  }

  std::optional<int64_t> add_young(int64_t bytes) { return model.add_event(make_pause(v1::PAUSE_KIND_YOUNG, bytes)); }
  std::optional<int64_t> add_mixed(int64_t bytes) { return model.add_event(make_pause(v1::PAUSE_KIND_MIXED, bytes)); }
  std::optional<int64_t> add_full(int64_t bytes) { return model.add_event(make_pause(v1::PAUSE_KIND_FULL, bytes)); }

  std::optional<int64_t> add_marking(int64_t old_bytes, bool ends_marking) {
    v1::Event event = make_pause(v1::PAUSE_KIND_CONCURRENT_PHASE, old_bytes, 77);
    event.mutable_gc_pause()->set_collector("G1 Concurrent GC");
    event.mutable_gc_pause()->set_ends_marking(ends_marking);
    return model.add_event(event);
  }

  std::optional<int64_t> add_cycle(const std::string& collector, int64_t young_bytes, int64_t old_bytes) {
    v1::Event event;
    v1::GcCycle& cycle = *event.mutable_gc_cycle();
    cycle.set_collector(collector);
    cycle.set_young_only(collector.contains("Minor"));
    add_pool(*cycle.mutable_pools(), v1::POOL_ROLE_EDEN, young_bytes);
    if (collector == "ConcurrentMarkSweep") add_pool(*cycle.mutable_pools(), v1::POOL_ROLE_SURVIVOR, 0);
    add_pool(*cycle.mutable_pools(), v1::POOL_ROLE_OLD, old_bytes);
    return model.add_event(event);
  }

  GcModel model;
};

TEST_F(GcModelTest, IsUpperBoundUntilFirstOldCollection) {
  EXPECT_EQ(model.add_event(v1::Event()), std::nullopt);
  EXPECT_EQ(model.get_live_bytes(), std::nullopt);
  EXPECT_EQ(add_young(100), 100);
  EXPECT_EQ(add_young(200), 200);
  EXPECT_TRUE(model.is_upper_bound());
  EXPECT_EQ(add_full(50), 50);
  EXPECT_FALSE(model.is_upper_bound());
}

TEST_F(GcModelTest, RisesBetweenOldCollectionsIfTheyFoundNoGarbage) {
  add_young(100);
  add_full(100);
  for (const int64_t bytes : {110, 120, 130}) EXPECT_EQ(add_young(bytes), bytes);
  EXPECT_EQ(model.get_measured_bytes(), 100);
}

TEST_F(GcModelTest, IgnoresPromotedGarbageUpToItsKnownSize) {
  add_young(300);
  for (int i = 0; i < 20; ++i) add_full(100);
  for (const int64_t bytes : {150, 200, 300}) EXPECT_EQ(add_young(bytes), 100);
  EXPECT_EQ(add_young(330), 130);
}

TEST_F(GcModelTest, MeasuresG1AfterItsLastMixedPause) {
  add_young(192);
  add_marking(192, false);
  for (int i = 0; i < 3; ++i) add_young(192);
  EXPECT_TRUE(model.is_upper_bound());
  EXPECT_EQ(add_marking(190, true), 190);
  add_young(195);
  add_mixed(180);
  add_mixed(160);
  EXPECT_EQ(add_young(165), 160);
  EXPECT_EQ(model.get_old_collection_count(), 1);
}

TEST_F(GcModelTest, MeasuresG1AtRemarkIfPromotionExceedsLaterReclamation) {
  add_young(100);
  add_marking(60, false);
  add_young(90);
  add_marking(90, true);
  add_young(95);
  add_mixed(93);
  EXPECT_EQ(add_young(100), 60);
}

TEST_F(GcModelTest, MeasuresG1AfterLateUnreportedCleanup) {
  add_young(74);
  add_marking(74, true);
  for (const int64_t bytes : {81, 89, 96, 66, 73}) add_young(bytes);
  EXPECT_EQ(model.get_measured_bytes(), 66);
  EXPECT_EQ(model.get_old_collection_count(), 1);
}

TEST_F(GcModelTest, CountsConsecutiveG1CyclesThatReclaimNothing) {
  for (int64_t bytes = 100; bytes <= 500; bytes += 100) {
    EXPECT_EQ(add_young(bytes), bytes);
    add_marking(bytes, false);
    add_marking(bytes, true);
  }
  EXPECT_EQ(model.get_old_collection_count(), 4);
}

TEST_F(GcModelTest, ExcludesEdenFromCmsCycle) { EXPECT_EQ(add_cycle("ConcurrentMarkSweep", 70, 100), 100); }

TEST_F(GcModelTest, MeasuresZgcOnlyAtMajorCycles) {
  EXPECT_EQ(add_cycle("ZGC Minor Cycles", 10, 200), 210);
  EXPECT_EQ(add_cycle("ZGC Major Cycles", 10, 100), 110);
  EXPECT_EQ(add_cycle("ZGC Minor Cycles", 10, 180), 110);
  EXPECT_EQ(model.get_old_collection_count(), 1);
}

TEST_F(GcModelTest, MeasuresGenerationalShenandoahOnlyWhenOldGenerationShrinks) {
  for (const int64_t bytes : {100, 200}) EXPECT_EQ(add_cycle("Shenandoah Cycles", 10, bytes), bytes + 10);
  EXPECT_TRUE(model.is_upper_bound());
  for (const int64_t bytes : {150, 100}) add_cycle("Shenandoah Cycles", 10, bytes);
  for (const int64_t bytes : {120, 200}) EXPECT_EQ(add_cycle("Shenandoah Cycles", 10, bytes), 110);
}

}  // namespace
}  // namespace jvmwatch
