#include "agent/native/native_sample_table.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "agent/native/method_name_table.h"
#include "agent/native/site_tracker.h"

namespace jvmwatch {
namespace {

constexpr double kMeanInterval = SampleSelector::kMeanIntervalBytes;

// Drives the selector, the table and the tracker as the hooks do. The selector's seed is fixed.
class NativeSampling : public testing::Test {
 protected:
  void allocate(uintptr_t address, size_t size, uintptr_t caller = 1) {
    if (!selector_.advance_countdown(countdown_, size)) return;
    const SampleSelector::Group group = SampleSelector::compute_group(caller, size);
    const auto weight = selector_.select_candidate(size, group, table_->get_min_weight());
    if (!weight) return;
    ++sample_count_;
    table_->add_sample({.address = address,
                        .allocation_time = now_,
                        .size = static_cast<double>(size),
                        .weight = *weight,
                        .group = group,
                        .stack = {.native_frame_count = 1, .return_addresses = {caller}}});
  }

  void free_block(uintptr_t address) {
    if (!table_->may_contain(address)) return;
    if (const auto index = table_->detach_sample(address)) selector_.record_free(table_->release_sample(*index));
  }

  SampleSet sweep() {
    now_ += 1s;
    selector_.replenish_budget(1s);
    table_->sweep_samples(selector_, [&](const NativeSample& sample) {
      tracker_.observe_sample(sample, [](const NativeSample&) { return std::string(); });
    });
    tracker_.finish_sweep(now_);
    return tracker_.read_samples();
  }

  std::unique_ptr<NativeSampleTable> table_ = std::make_unique<NativeSampleTable>();
  SampleSelector selector_;
  SiteTracker tracker_;
  uint64_t countdown_ = 0;
  int sample_count_ = 0;
  MutatorTime now_;
};

TEST_F(NativeSampling, EstimatesBytesForEachBlockSize) {
  for (const size_t size : {2'000, 100'000, 262'144, 3'000'000}) {
    const auto count = static_cast<size_t>(1500 * std::max(1.0, kMeanInterval / size));
    for (size_t i = 1; i <= count; ++i) allocate(i * 16, size);
    EXPECT_NEAR(sum_live_weight(sweep().live_samples) / (count * size), 1, 0.1) << size;
    for (size_t i = 1; i <= count; ++i) free_block(i * 16);
    EXPECT_TRUE(sweep().live_samples.empty());
    selector_.replenish_budget(1h);
  }
}

TEST_F(NativeSampling, FirstAllocationOfNewThreadIsNotFavored) {
  for (size_t i = 1; i <= 100'000; ++i) {
    countdown_ = 0;
    allocate(i * 16, 4096);
  }
  EXPECT_NEAR(sum_live_weight(sweep().live_samples) / (100'000 * 4096.0), 1, 0.1);
}

TEST_F(NativeSampling, BurstBeyondCapacityKeepsEstimateAndFreesNoSample) {
  constexpr size_t kCount = 200'000, kSize = 500'000;
  for (size_t i = 1; i <= kCount; ++i) {
    allocate(i * 16, kSize);
    if (i == 2000) sweep();
  }
  const SampleSet samples = sweep();
  EXPECT_NEAR(sum_live_weight(samples.live_samples) / (kCount * kSize), 1, 0.2);
  EXPECT_LE(samples.live_samples.size(), NativeSampleTable::kTargetCount);
  EXPECT_TRUE(samples.freed_samples.empty());
  EXPECT_EQ(table_->get_dropped_count(), 0);
}

TEST_F(NativeSampling, ChurnIsThinnedWithoutThinningLeakOfOtherCaller) {
  constexpr size_t kSize = 8 << 20;
  for (size_t second = 1; second <= 20; ++second) {
    for (int i = 0; i < 10'000; ++i) {
      allocate(8, kSize);
      free_block(8);
    }
    allocate(second * 16, kSize, 2);
    sweep();
  }
  EXPECT_LT(sample_count_, 5000);
  EXPECT_NEAR(sum_live_weight(sweep().live_samples), 20 * kSize, 1);
}

TEST_F(NativeSampling, LeakWithinThinnedChurnIsWithinReportedError) {
  constexpr size_t kCount = 200'000, kSize = 1 << 20;
  for (size_t i = 1; i <= kCount; ++i) {
    allocate(i * 16, kSize);
    if (i % 50 != 0) free_block(i * 16);
    if (i % 2000 == 0) sweep();
  }
  const SampleSet samples = sweep();
  double variance = 0;
  for (const WeightedSample& sample : samples.live_samples) variance += sample.variance;
  constexpr double kLeakedBytes = kCount * kSize / 50.0;
  EXPECT_LT(std::sqrt(variance), 0.12 * kLeakedBytes);
  EXPECT_NEAR(sum_live_weight(samples.live_samples), kLeakedBytes, 4 * std::sqrt(variance));
}

TEST_F(NativeSampling, GroupThatLeaksATenthIsNotThinned) {
  constexpr size_t kCount = 10'000, kSize = 8 << 20;
  for (size_t i = 1; i <= kCount; ++i) {
    allocate(i * 16, kSize);
    if (i % 10 != 0) free_block(i * 16);
  }
  EXPECT_EQ(sweep().live_samples.size(), kCount / 10);
}

TEST_F(NativeSampling, SampleFreedAfterSweepHasFreeTime) {
  allocate(16, 8 << 20);
  allocate(32, 8 << 20);
  sweep();
  free_block(16);
  const SampleSet samples = sweep();
  ASSERT_EQ(samples.freed_samples.size(), 1U);
  EXPECT_EQ(samples.freed_samples[0].free_time, MutatorTime(1500ms));
  EXPECT_EQ(samples.sites.at(0).live_bytes(), 8 << 20);
  EXPECT_EQ(samples.sites.at(0).allocated_bytes(), 16 << 20);
}

TEST_F(NativeSampling, SampleReplacesStaleOneAtSameAddress) {
  allocate(16, 8 << 20);
  allocate(16, 8 << 20);
  EXPECT_EQ(sweep().live_samples.size(), 1U);
}

TEST_F(NativeSampling, UnmappingDetachesOnlyMappingsInRange) {
  for (const uintptr_t address : {0x1001, 0x2001, 0x3001}) table_->add_sample({.address = address, .is_mapping = true});
  table_->add_sample({.address = 0x2010});
  size_t next_index = 0;
  EXPECT_EQ(table_->detach_next_mapping(0x2000, 0x1000, next_index), 1);
  EXPECT_EQ(table_->detach_next_mapping(0x2000, 0x1000, next_index), std::nullopt);
}

TEST_F(NativeSampling, ConcurrentSweepsLeaveNoSampleOfFreedBlocks) {
  std::atomic<int> running_count = 3;
  std::vector<std::jthread> threads;
  for (uintptr_t thread = 1; thread <= 3; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < 5; ++round) {
        const auto get_address = [&](uintptr_t i) { return (thread * 1000 + i) * 16; };
        for (int i = 0; i < 1000; ++i)
          table_->add_sample({.address = get_address(i), .size = 1, .weight = kMeanInterval});
        for (int i = 0; i < 1000; ++i) free_block(get_address(i));
      }
      --running_count;
    });
  }
  while (running_count > 0) sweep();
  EXPECT_TRUE(sweep().live_samples.empty());
}

TEST(MethodNameTable, InternsEqualNamesOnceAndRefusesNewOnesWhenFull) {
  const auto table = std::make_unique<MethodNameTable>();
  const MethodMetadata::Names names{.internal_class_name = "a/B", .method = "run", .file = "B.java", .is_native = true};
  const auto id = table->intern_names(names);
  ASSERT_TRUE(id);
  EXPECT_EQ(
      table->intern_names({.internal_class_name = "a/B+0x7f00", .method = "run", .file = "B.java", .is_native = true}),
      id);
  size_t count = 0;
  while (table->intern_names({.internal_class_name = std::to_string(count) + std::string(1000, 'x')})) ++count;
  EXPECT_EQ(count, MethodNameTable::kMaxTextBytes / 259);
  EXPECT_EQ(table->intern_names(names), id);
  EXPECT_EQ(table->get_names(*id), names);
}

}  // namespace
}  // namespace jvmwatch
