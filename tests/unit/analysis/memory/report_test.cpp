#include "analysis/memory/report.h"

#include <gtest/gtest.h>

#include "exporters/text/report_text.h"
#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {
namespace {

Evidence make_exhausted_heap(int64_t bytes) {
  Evidence evidence;
  evidence.base_report.set_trigger(v1::TRIGGER_EXHAUSTION);
  evidence.base_report.set_resource(v1::RESOURCE_HEAP);
  evidence.limits[v1::RESOURCE_HEAP].set_value(bytes);
  evidence.limits[v1::RESOURCE_HEAP].set_used(bytes);
  return evidence;
}

TEST(Report, RanksSlowLeakAboveLargerCacheAndEscapesNames) {
  Evidence evidence = make_exhausted_heap(kGiB);
  add_pause(evidence.history, kWeek, 1s, v1::PAUSE_KIND_FULL, kGiB);
  evidence.objects = {.live_samples = generate_samples(0s, kWeek / 10, 800, 1), .end_time = MutatorTime(kWeek)};
  for (WeightedSample sample : generate_samples(kWeek / 2, kWeek, 200, 2)) {
    sample.site_index = 1;
    evidence.objects.live_samples.push_back(sample);
  }
  for (const char* method : {"load", "leak\033[2J"}) {
    evidence.objects.sites.emplace_back().add_frames()->set_method(method);
  }
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  ASSERT_EQ(report.suspects_size(), 2);
  EXPECT_EQ(report.suspects(0).allocation_stacks(0).frames(0).method(), "leak\033[2J");
  EXPECT_EQ(report.suspects(1).trend().shape(), v1::Trend::STABLE);
  EXPECT_EQ(format_report(report, ReportLength::kFull).find('\033'), std::string::npos);
}

TEST(Report, RanksLeakWithThreeSamplesAboveCacheFilledEarlier) {
  Evidence evidence = make_exhausted_heap(1000 * kMiB);
  for (int second = 10; second <= 100; ++second) {
    add_pause(evidence.history, second * 1s, 0s, v1::PAUSE_KIND_FULL, (500 + 5 * second) * kMiB);
  }
  evidence.objects.end_time = MutatorTime(100s);
  constexpr double kLargeWeight = 100 * kMiB;
  for (const int64_t second : {1, 2, 3, 4, 5, 6, 30, 35, 45}) {
    evidence.objects.live_samples.push_back(
        {MutatorTime(second * 1s), WeightedSample::kNotFreed, kLargeWeight, kLargeWeight * kLargeWeight, second > 10});
  }
  for (const char* method : {"load", "leak"}) evidence.objects.sites.emplace_back().add_frames()->set_method(method);
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  ASSERT_EQ(report.suspects_size(), 2);
  EXPECT_EQ(report.suspects(0).allocation_stacks(0).frames(0).method(), "leak");
  EXPECT_NE(report.suspects(0).trend().shape(), v1::Trend::STABLE);
}

// Diagnoses a heap of 1000 MiB that is full at `now`, with one holder for each list of samples.
// None of them made the allocation that failed.
std::string find_top_holder(const std::map<std::string, std::vector<WeightedSample>>& holders, Duration now) {
  Evidence evidence = make_exhausted_heap(1000 * kMiB);
  add_pause(evidence.history, now, 0s, v1::PAUSE_KIND_FULL, 1000 * kMiB);
  evidence.objects.end_time = MutatorTime(now);
  v1::HeapAnalysis& heap = evidence.snapshot.emplace();
  heap.set_bytes(1000 * kMiB);
  for (const auto& [name, samples] : holders) {
    v1::SampleGroup& group = *heap.add_sample_groups();
    group.mutable_holder()->set_holder(name);
    group.mutable_holder()->set_retained_bytes(std::ssize(samples) * kMiB);
    for (WeightedSample sample : samples) {
      sample.site_index = evidence.objects.sites.size();
      group.add_samples(evidence.objects.live_samples.size());
      evidence.objects.live_samples.push_back(sample);
    }
    evidence.objects.sites.emplace_back().add_frames()->set_method(name);
  }
  return make_report(evidence).suspects().at(0).holder();
}

TEST(Report, NamesOwnerOfSharedQueueThatFrameIsUsing) {
  Evidence evidence = make_exhausted_heap(kGiB);
  add_pause(evidence.history, 20s, 0s, v1::PAUSE_KIND_FULL, kGiB);
  evidence.objects = {.live_samples = generate_samples(15s, 20s, 1000, 1), .end_time = MutatorTime(20s)};
  evidence.objects.sites.emplace_back().add_frames()->set_method("post");
  evidence.snapshot.emplace().set_bytes(kGiB);
  v1::SampleGroup& group = *evidence.snapshot->add_sample_groups();
  for (uint32_t index = 0; index < 1000; ++index) group.add_samples(index);
  v1::HeapHolder& holder = *group.mutable_holder();
  holder.set_retained_bytes(kGiB);
  holder.set_queue(true);
  const auto fill_step = [](v1::PathStep* step, v1::PathStep::Kind kind, const char* name, const char* class_name) {
    step->set_kind(kind);
    step->set_name(name);
    step->set_text(name);
    step->set_class_name(class_name);
    step->set_application(kind == v1::PathStep::FIELD);
  };
  fill_step(holder.add_path(), v1::PathStep::STACK_LOCAL, ".post", "Queue");
  fill_step(holder.add_path(), v1::PathStep::ELEMENTS, "Queue elements", "Task");
  fill_step(holder.add_other_path(), v1::PathStep::STACK_LOCAL, ".main", "Client");
  fill_step(holder.add_other_path(), v1::PathStep::FIELD, "Client.tasks", "Queue");
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  EXPECT_EQ(report.suspects(0).holder(), "Client.tasks");
  EXPECT_EQ(report.suspects(0).path_size(), 3);
}

TEST(Report, RanksLeakAboveFinalBurst) {
  for (const Duration run : {Duration(7s), Duration(1h), kWeek}) {
    for (unsigned seed = 0; seed < 10; ++seed) {
      const auto burst = generate_samples(run - 5ms, run, 130, seed);
      EXPECT_EQ(find_top_holder({{"leak", generate_samples(0s, run, 780, seed)}, {"burst", burst}}, run), "leak");
      std::vector<WeightedSample> steps;
      for (int64_t step = 1; step <= 6; ++step) {
        const Duration end = run / 7 * step;
        std::ranges::copy(generate_samples(end - 5ms, end, 130, seed), std::back_inserter(steps));
      }
      EXPECT_EQ(find_top_holder({{"leak", steps}, {"burst", burst}}, run), "leak");
    }
  }
}

TEST(Report, RanksLeakAboveCacheFilledJustBefore) {
  for (const Duration run : {1s, 7s, 3600s}) {
    const Duration fill_duration = run / 10 * 9;
    const auto cache = generate_samples(0s, fill_duration, 780, 1), leak = generate_samples(fill_duration, run, 200, 2);
    EXPECT_EQ(find_top_holder({{"cache", cache}, {"leak", leak}}, run), "leak");
  }
}

TEST(Report, OmitsGrowingSuspectBelowMinimumSize) {
  Evidence evidence = make_exhausted_heap(kGiB);
  add_pause(evidence.history, kWeek, 1s, v1::PAUSE_KIND_FULL, kGiB);
  evidence.objects = {.live_samples = generate_samples(0s, kWeek, 1000, 1), .end_time = MutatorTime(kWeek)};
  for (WeightedSample sample : generate_samples(0s, kWeek, 100, 2)) {
    sample.site_index = 1;
    sample.weight = 16;
    sample.variance = 16 * 16;
    evidence.objects.live_samples.push_back(sample);
  }
  for (const char* method : {"leak", "negligible"})
    evidence.objects.sites.emplace_back().add_frames()->set_method(method);
  const v1::Report report = make_report(evidence);
  ASSERT_EQ(report.suspects_size(), 1);
  EXPECT_EQ(report.suspects(0).allocation_stacks(0).frames(0).method(), "leak");
}

TEST(Report, ReportsCacheTurnoverAsHealthyDespiteEarlyFreeTimes) {
  Evidence evidence;
  evidence.base_report.set_trigger(v1::TRIGGER_REQUEST);
  evidence.limits[v1::RESOURCE_HEAP].set_value(kGiB);
  for (const Duration uptime : {20s, 100s}) add_pause(evidence.history, uptime, 0s, v1::PAUSE_KIND_FULL, 200 * kMiB);
  evidence.objects = {.live_samples = generate_samples(80s, 100s, 200, 1), .end_time = MutatorTime(100s)};
  evidence.objects.freed_samples = generate_samples(0s, 80s, 800, 2);
  for (WeightedSample& sample : evidence.objects.freed_samples) sample.free_time = sample.allocation_time + 4s;
  evidence.objects.sites.emplace_back();
  const v1::Report report = make_report(evidence);
  EXPECT_EQ(report.verdict(), v1::VERDICT_HEALTHY);
  EXPECT_NE(report.suspects(0).trend().shape(), v1::Trend::GROWING);
}

}  // namespace
}  // namespace jvmwatch
