#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "analysis/memory/native_growth.h"
#include "analysis/memory/report.h"
#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {
namespace {

using MebibytesBySecond = std::function<int64_t(int)>;

void add_native_point(History& history, int second, int64_t mebibytes) {
  v1::Event event;
  event.set_uptime_nanos(to_nanos(second * 1s));
  event.mutable_sample();
  history.add_event(event);
  history.add_native_usage(mebibytes * kMiB);
}

// A JVM with an uptime of 600 s, which has sampled native allocations since `sampling_start`.
Evidence make_native_evidence(const MebibytesBySecond& get_usage, Duration sampling_start) {
  constexpr int kUptimeSeconds = 600;
  Evidence evidence;
  evidence.base_report.set_trigger(v1::TRIGGER_REQUEST);
  evidence.limits[v1::RESOURCE_HEAP].set_value(kGiB);
  add_pause(evidence.history, 0s, 0s, v1::PAUSE_KIND_FULL, 10 * kMiB);
  for (int second = 0; second <= kUptimeSeconds; ++second)
    add_native_point(evidence.history, second, get_usage(second));
  v1::MemoryAccount& breakdown = *evidence.base_report.mutable_account();
  breakdown.set_resident_bytes(get_usage(kUptimeSeconds) * kMiB);
  breakdown.set_unexplained_bytes(breakdown.resident_bytes());
  evidence.native_allocations = {{.end_time = MutatorTime(kUptimeSeconds * 1s)}, MutatorTime(sampling_start)};
  return evidence;
}

// The site has a Java stack if `method` is not empty.
void add_native_site(Evidence& evidence, const std::string& library, const std::string& method, SampleSpan samples) {
  SampleSet& sample_set = evidence.native_allocations->samples;
  v1::AllocationSite& site = sample_set.sites.emplace_back();
  site.set_library(library);
  site.add_native_frames()->set_offset(sample_set.sites.size());
  if (!method.empty()) site.add_frames()->set_method(method);
  for (WeightedSample sample : samples) {
    sample.site_index = sample_set.sites.size() - 1;
    (sample.is_live() ? sample_set.live_samples : sample_set.freed_samples).push_back(sample);
  }
}

int64_t get_linear_usage(int second) { return 2000 + second; }

TEST(NativeVerdict, LeakRanksAboveLargerCacheWithTurnover) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Evidence evidence = make_native_evidence(get_linear_usage, 400s);
    add_native_site(evidence, "libcache.so", "put", generate_samples(400s, 600s, 2500, seed, 80s));
    add_native_site(evidence, "libleak.so", "open", generate_samples(400s, 600s, 200, seed));
    const v1::Report report = make_report(evidence);
    EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
    ASSERT_EQ(report.suspects_size(), 2);
    EXPECT_EQ(report.suspects(0).summary().substr(0, 13), "about 200 MiB");
    EXPECT_EQ(report.suspects(0).library(), "libleak.so");
    EXPECT_EQ(report.suspects(1).library(), "libcache.so");
  }
}

TEST(NativeVerdict, LeakRanksAboveCacheThatReplacesEntriesFromBeforeSampling) {
  Evidence evidence = make_native_evidence(get_linear_usage, 550s);
  add_native_site(evidence, "libcache.so", "put", generate_samples(550s, 600s, 1500, 1));
  add_native_site(evidence, "libleak.so", "open", generate_samples(550s, 600s, 50, 2));
  EXPECT_EQ(make_report(evidence).suspects(0).library(), "libleak.so");
}

TEST(NativeVerdict, LeakOfMostlyUntouchedBlocksIsSuspect) {
  Evidence evidence = make_native_evidence(get_linear_usage, 550s);
  add_native_site(evidence, "libleak.so", "open", generate_samples(550s, 600s, 1500, 1));
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  EXPECT_EQ(report.suspects(0).trend().shape(), v1::Trend::GROWING);
}

TEST(NativeVerdict, SampledGrowthWithConstantUsageIsNoLeak) {
  Evidence evidence = make_native_evidence([](int) { return 2000; }, 550s);
  add_native_site(evidence, "libcache.so", "put", generate_samples(550s, 600s, 1500, 1));
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_NE(report.suspects(0).trend().shape(), v1::Trend::GROWING);
}

TEST(NativeVerdict, UsageThatGrowsWithoutLiveAllocationsIsNoLeak) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Evidence evidence = make_native_evidence(get_linear_usage, 300s);
    add_native_site(evidence, "libcache.so", "put", generate_samples(300s, 600s, 1500, seed, 20s));
    const v1::Report report = make_report(evidence);
    EXPECT_EQ(report.verdict(), v1::VERDICT_INCONCLUSIVE);
    EXPECT_THAT(report.evidence(1), testing::HasSubstr("The sampled allocations are not growing"));
  }
}

TEST(NativeVerdict, FillingRocksDbCacheIsWarmUpUntilNearLimit) {
  Evidence evidence = make_native_evidence(get_linear_usage, 300s);
  add_native_site(evidence, "librocksdbjni.so", "get", generate_samples(300s, 600s, 300, 1));
  evidence.native_allocations->samples.sites[0].add_native_frames()->set_function("rocksdb::BlockFetcher::ReadBlock");
  EXPECT_EQ(make_report(evidence).verdict(), v1::VERDICT_INCONCLUSIVE);
  evidence.limits[v1::RESOURCE_NATIVE].set_value(3000 * kMiB);
  evidence.limits[v1::RESOURCE_NATIVE].set_used(2700 * kMiB);
  EXPECT_EQ(make_report(evidence).verdict(), v1::VERDICT_LEAK);
}

TEST(NativeVerdict, MallocGrowthThatIsNotInterceptedIsLeak) {
  Evidence evidence = make_native_evidence(get_linear_usage, 300s);
  evidence.base_report.mutable_account()->set_malloc_in_use_bytes(2 * kGiB);
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  EXPECT_THAT(report.evidence(1), testing::HasSubstr("foreign function call"));
}

TEST(NativeVerdict, LeakHasNoSuspectJustAfterSamplingStarts) {
  const v1::Report report = make_report(make_native_evidence(get_linear_usage, 599s));
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  EXPECT_TRUE(report.suspects().empty());
}

TEST(NativeVerdict, MergesSitesByJavaStackOrElseByLibrary) {
  Evidence evidence = make_native_evidence(get_linear_usage, 300s);
  for (unsigned seed = 0; seed < 2; ++seed) {
    add_native_site(evidence, "libz.so", "compress", generate_samples(300s, 600s, 120, seed));
    add_native_site(evidence, "libthread.so", "", generate_samples(300s, 600s, 40, seed));
  }
  const v1::Report report = make_report(evidence);
  ASSERT_EQ(report.suspects_size(), 2);
  EXPECT_EQ(report.suspects(0).allocation_stacks(0).live_bytes(), 240 * kMiB);
  EXPECT_EQ(report.suspects(1).library(), "libthread.so");
  EXPECT_EQ(report.suspects(1).allocation_stacks_size(), 2);
}

// Returns the seconds at which the policy's decision changes.
std::vector<int> list_sampling_changes(const MebibytesBySecond& get_usage, int end_second, int step_seconds) {
  History history;
  NativeSamplingPolicy policy;
  std::vector<int> changes;
  for (int second = 0; second <= end_second; second += step_seconds) {
    add_native_point(history, second, get_usage(second));
    const bool was_sampling = policy.should_sample();
    policy.record_growth(classify_native_growth(history, {}, {}), history.now());
    if (policy.should_sample() != was_sampling) changes.push_back(second);
  }
  return changes;
}

TEST(NativeSamplingPolicy, IgnoresBurstsAndGrowthThatJvmExplains) {
  EXPECT_THAT(list_sampling_changes([](int second) { return second < 20 ? 10 : 500; }, 100, 1), testing::IsEmpty());
  EXPECT_THAT(list_sampling_changes([](int second) { return 10 + 100 * std::min(second, 3); }, 100, 1),
              testing::IsEmpty());
  EXPECT_THAT(list_sampling_changes([](int second) { return 10 + second / 4; }, 100, 1), testing::IsEmpty());
}

TEST(NativeSamplingPolicy, SamplesFromSustainedGrowthUntilIdleTimeoutThatDoubles) {
  const auto get_usage = [](int second) { return 10 + std::min(second, 200) + std::clamp(second - 2000, 0, 200); };
  const auto is_between = [](int min, int max) { return testing::AllOf(testing::Ge(min), testing::Le(max)); };
  EXPECT_THAT(
      list_sampling_changes(get_usage, 4000, 10),
      testing::ElementsAre(is_between(30, 50), is_between(800, 900), is_between(2030, 2060), is_between(3400, 3500)));
}

}  // namespace
}  // namespace jvmwatch
