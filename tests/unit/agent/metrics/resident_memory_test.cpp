#include "agent/metrics/resident_memory.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>

namespace jvmwatch {
namespace {

constexpr int64_t kTouchedBytes = 32 << 20;

// Maps `mapping_bytes`, touches the first kTouchedBytes, and returns the measured size.
int64_t measure_mapping(size_t mapping_bytes) {
  void* region =
      mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(region, mapping_bytes, MADV_DONTDUMP);  // Prevents a merge with an adjacent mapping
  std::memset(region, 1, kTouchedBytes);
  const auto start = reinterpret_cast<uintptr_t>(region);
  MappingTotals totals(start, start + mapping_bytes);
  EXPECT_TRUE(measure_resident_memory(totals, 60s));
  munmap(region, mapping_bytes);
  return totals.heap_bytes;
}

TEST(ResidentMemory, CountsTouchedPagesOfSmallMapping) {
  EXPECT_NEAR(measure_mapping(256 << 20), kTouchedBytes, 2 << 20);
}

TEST(ResidentMemory, EstimatesLargeMappingFromWindows) {
  EXPECT_NEAR(measure_mapping(size_t{8} << 30), kTouchedBytes, 8 << 20);
}

TEST(ResidentMemory, FailsOverBudget) {
  MappingTotals totals(0, 0);
  EXPECT_FALSE(measure_resident_memory(totals, 0ns));
}

}  // namespace
}  // namespace jvmwatch
