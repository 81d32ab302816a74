#include <gtest/gtest.h>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/resources.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

constexpr v1::Resource kDescriptors = v1::RESOURCE_FILE_DESCRIPTORS;

// Builds the evidence of a JVM whose descriptors are all sampled, one second at a time.
class DescriptorDiagnosis : public testing::Test {
 protected:
  void open_descriptors(Duration duration, int count_per_second, const char* kind, const char* method) {
    HandleUsage& handles = evidence_.handles[kDescriptors];
    v1::AllocationSite& site = handles.samples.sites.emplace_back();
    site.set_class_name(kind);
    site.add_frames()->set_method(method);
    for (const Duration end_time = time_ + duration; time_ < end_time;) {
      time_ += 1s;
      const auto site_index = static_cast<uint32_t>(handles.samples.sites.size() - 1);
      handles.samples.live_samples.resize(
          handles.samples.live_samples.size() + count_per_second,
          {.allocation_time = MutatorTime(time_), .weight = 1, .site_index = site_index});
      handles.samples.end_time = MutatorTime(time_);
      handles.count_by_kind[kind] += count_per_second;
      v1::Event event;
      event.set_uptime_nanos(to_nanos(time_));
      event.mutable_sample()->mutable_process()->set_open_fds(open_count_ += count_per_second);
      event.mutable_sample()->mutable_threads()->set_live(300);
      evidence_.history.add_event(event);
    }
  }

  void stay_idle(Duration duration) { open_descriptors(duration, 0, "file", "idle"); }

  // A failure if `limit` is omitted.
  v1::Report diagnose_descriptors(std::optional<int64_t> limit = {}) {
    evidence_.base_report.set_trigger(limit ? v1::TRIGGER_REQUEST : v1::TRIGGER_EXHAUSTION);
    evidence_.limits[kDescriptors].set_value(limit.value_or(open_count_));
    evidence_.limits[kDescriptors].set_used(open_count_);
    v1::Report report;
    report.set_resource(kDescriptors);
    get_resource_definition(kDescriptors).diagnose(evidence_, report);
    return report;
  }

  Evidence evidence_;
  Duration time_{};
  int64_t open_count_ = 20;
};

TEST_F(DescriptorDiagnosis, RanksSlowLeakAboveLargerPool) {
  stay_idle(5s);
  open_descriptors(2s, 1500, "socket", "connect");
  stay_idle(1min);
  open_descriptors(30min, 1, "directory", "list");
  const v1::Report report = diagnose_descriptors();
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  EXPECT_EQ(report.confidence(), v1::CONFIDENCE_HIGH);
  EXPECT_EQ(report.suspects(0).allocation_stacks(0).frames(0).method(), "list");
  EXPECT_EQ(report.suspects(0).instances(), 1800);
}

TEST_F(DescriptorDiagnosis, ReportsFastFillAsLeakWithLowConfidence) {
  stay_idle(1min);
  open_descriptors(1s, 1000, "file", "read");
  const v1::Report report = diagnose_descriptors();
  EXPECT_EQ(report.verdict(), v1::VERDICT_LEAK);
  EXPECT_EQ(report.confidence(), v1::CONFIDENCE_LOW);
}

TEST_F(DescriptorDiagnosis, ReportsOneDescriptorPerThreadAsUndersized) {
  stay_idle(1min);
  open_descriptors(1s, 250, "socket", "connect");
  evidence_.handles[kDescriptors].sampled_thread_count = 250;
  EXPECT_EQ(diagnose_descriptors().verdict(), v1::VERDICT_UNDERSIZED);
}

TEST_F(DescriptorDiagnosis, ReportsManyDescriptorsPerThreadAsLeak) {
  stay_idle(1min);
  open_descriptors(1s, 250, "socket", "connect");
  evidence_.handles[kDescriptors].sampled_thread_count = 250;
  for (WeightedSample& sample : evidence_.handles[kDescriptors].samples.live_samples) sample.weight = 10;
  EXPECT_EQ(diagnose_descriptors().verdict(), v1::VERDICT_LEAK);
}

TEST_F(DescriptorDiagnosis, DoesNotReportConnectionsAsLeak) {
  open_descriptors(1h, 2, "socket", "accept");
  EXPECT_EQ(diagnose_descriptors(1'000'000).verdict(), v1::VERDICT_INCONCLUSIVE);
  stay_idle(1h);
  EXPECT_EQ(diagnose_descriptors(10'000).verdict(), v1::VERDICT_HEALTHY);
}

TEST_F(DescriptorDiagnosis, ReportsLeakBeforeLimitIsReached) {
  open_descriptors(15min, 1, "file", "read");
  EXPECT_EQ(diagnose_descriptors(1024).verdict(), v1::VERDICT_LEAK);
}

TEST_F(DescriptorDiagnosis, KeepsLeakVerdictWhileUsageStandsAtLimit) {
  open_descriptors(1min, 10, "file", "read");
  evidence_.recent_failure_reports[kDescriptors] = diagnose_descriptors();
  stay_idle(5min);
  EXPECT_EQ(diagnose_descriptors(open_count_).verdict(), v1::VERDICT_LEAK);
}

v1::Verdict diagnose_code_heaps(int64_t method_mebibytes) {
  Evidence evidence;
  v1::Event event;
  for (const char* name : {"CodeHeap 'non-nmethods'", "CodeHeap 'non-profiled nmethods'"}) {
    v1::MemoryPool& pool = *event.mutable_sample()->add_pools();
    pool.set_name(name);
    pool.set_role(v1::POOL_ROLE_CODE);
    pool.mutable_usage()->set_max(100 * kMiB);
  }
  for (int64_t mebibytes = 1; mebibytes <= method_mebibytes; ++mebibytes) {
    event.set_uptime_nanos(to_nanos(mebibytes * 1min));
    event.mutable_sample()->mutable_pools(1)->mutable_usage()->set_used(mebibytes * kMiB);
    evidence.history.add_event(event);
  }
  v1::Report report;
  report.set_resource(v1::RESOURCE_CODE_CACHE);
  get_resource_definition(report.resource()).diagnose(evidence, report);
  return report.verdict();
}

TEST(CodeCacheDiagnosis, IsHealthyUntilMethodHeapsAreNearlyFull) {
  EXPECT_EQ(diagnose_code_heaps(85), v1::VERDICT_HEALTHY);
  EXPECT_EQ(diagnose_code_heaps(95), v1::VERDICT_UNDERSIZED);
}

}  // namespace
}  // namespace jvmwatch
