#include "agent/sampling/handle_sampler.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

class HandleSamplerTest : public testing::Test {
 protected:
  void open_handle(uint64_t handle, Duration time, std::string_view kind) {
    if (const auto weight = sampler_.select_handle(handle, MutatorTime(time))) {
      sampler_.add_sample(handle, {stacks_.intern_stack({}), {.kind = kind}, 1, MutatorTime(time), *weight});
      ++capture_count_;
    }
  }

  SampleSet read_samples(std::string_view kind) const {
    HandleUsage usage;
    sampler_.read_samples({}, [&](uint64_t, const auto& sample) { return sample.identity.kind == kind; }, usage);
    return usage.samples;
  }

  StackTable stacks_{1 << 20};
  HandleSampler sampler_;
  int capture_count_ = 0;
};

TEST_F(HandleSamplerTest, EstimatesLeakBeneathChurnAtBoundedCost) {
  constexpr int kSeconds = 60, kOpensPerSecond = 10'000, kLeakInterval = 20;
  uint64_t handle = 0;
  for (int i = 0; i < kSeconds * kOpensPerSecond; ++i) {
    const bool is_leaked = i % kLeakInterval == kLeakInterval - 1;
    open_handle(is_leaked ? handle++ : handle, i * 100us, is_leaked ? "file" : "socket");
  }
  EXPECT_NEAR(sum_live_weight(read_samples("file").live_samples), handle, 0.25 * handle);
  EXPECT_TRUE(read_samples("socket").live_samples.empty());
  EXPECT_LT(capture_count_, 250 * kSeconds);
}

TEST_F(HandleSamplerTest, KeepsEstimateWhenTableIsFull) {
  constexpr int kHandleCount = 50'000;
  for (int i = 0; i < kHandleCount; ++i) open_handle(i, i * 1s, "file");
  const SampleSet samples = read_samples("file");
  EXPECT_LE(samples.live_samples.size(), HandleSampler::kMaxSamples);
  EXPECT_NEAR(sum_live_weight(samples.live_samples), kHandleCount, 0.1 * kHandleCount);
}

}  // namespace
}  // namespace jvmwatch
