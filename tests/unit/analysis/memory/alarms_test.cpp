#include "analysis/memory/alarms.h"

#include <gtest/gtest.h>

#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {
namespace {

TEST(Alarms, IgnoresPromotedGarbageAfterFirstOldCollection) {
  History sawtooth, leaking;
  for (int i = 1; i < 400; ++i) {
    const auto kind = i % 50 == 0 ? v1::PAUSE_KIND_FULL : v1::PAUSE_KIND_YOUNG;
    add_pause(sawtooth, i * 1s, 1ms, kind, (100 + i % 50 * 4) * kMiB);
    add_pause(leaking, i * 1s, 1ms, kind, (100 + i + i % 50 * 4) * kMiB);
    EXPECT_TRUE(i < 50 || compute_heap_state(sawtooth, kGiB)->growth.kind == Growth::Kind::kNone) << i;
  }
  EXPECT_NEAR(compute_heap_state(leaking, kGiB)->growth.trend.growth_per_second() / kMiB, 1, 0.5);
}

TEST(Alarms, FullOldGenerationIsCriticalOccupancy) {
  History history;
  add_pause(history, 1s, 1ms, v1::PAUSE_KIND_FULL, 600 * kMiB);
  v1::Event event;
  v1::MemoryPool& pool = *event.mutable_sample()->add_pools();
  pool.set_role(v1::POOL_ROLE_OLD);
  pool.mutable_usage()->set_max(600 * kMiB);
  history.add_event(event);
  EXPECT_DOUBLE_EQ(compute_heap_state(history, 900 * kMiB)->get_occupancy(), kCriticalOccupancy);
}

TEST(Alarms, ReportsThrashingOnlyForRepeatedLongPauses) {
  History single, repeated;
  for (int i = 0; i < 8; ++i) {
    add_pause(single, i == 0 ? 0s : (20 + i) * 1s, i == 0 ? 20s : 1ms, v1::PAUSE_KIND_FULL, 100 * kMiB);
    add_pause(repeated, i * 21s, 20s, v1::PAUSE_KIND_FULL, 950 * kMiB);
    EXPECT_FALSE(is_thrashing(single.compute_gc_pressure(), kGiB, 0, 0));
  }
  EXPECT_TRUE(is_thrashing(repeated.compute_gc_pressure(), kGiB, 0, 0));
}

}  // namespace
}  // namespace jvmwatch
