#include "analysis/gc/heap_growth.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

v1::GcPause make_young_pause(int64_t eden, int64_t old_before, int64_t old_after) {
  v1::GcPause pause;
  const auto add_pool = [&](v1::PoolRole role, int64_t before, int64_t after) {
    v1::PoolChange& pool = *pause.add_pools();
    pool.set_role(role);
    pool.set_before_bytes(before);
    pool.set_after_bytes(after);
  };
  add_pool(v1::POOL_ROLE_EDEN, eden, 0);
  add_pool(v1::POOL_ROLE_OLD, old_before, old_after);
  return pause;
}

TEST(HeapGrowth, CountsAllocationDespiteSweepBetweenPauses) {
  for (const int64_t eden_bytes_before_sweep : {0, 10, 26}) {
    HeapGrowth growth;
    growth.add_pause(make_young_pause(26, 40, 62));
    const int64_t initial_bytes = growth.get_allocated_bytes();
    growth.record_usage(62 + eden_bytes_before_sweep);
    growth.add_pause(make_young_pause(26, 35, 42));
    EXPECT_EQ(growth.get_allocated_bytes() - initial_bytes, 26);
  }
}

}  // namespace
}  // namespace jvmwatch
