#include "agent/snapshot/snapshot_policy.h"

#include <gmock/gmock.h>

#include "base/units.h"

namespace jvmwatch {
namespace {

using enum SnapshotMethod;
using enum SnapshotTrigger;
using testing::AllOf;
using testing::HasSubstr;

constexpr SnapshotTrigger kRunningTriggers[] = {kCaughtError, kThrashing, kEarlyWarning};
constexpr int64_t kAnonymousBytes = 1200 * kMiB;
constexpr int64_t kBlockingForkBytes = (24 + 2 + 68) * kMiB;     // Reserve, page tables, RSS / 20 + 8 MiB
constexpr int64_t kForkBytes = kBlockingForkBytes + 550 * kMiB;  // Plus RSS / 3 + RSS / 8

SnapshotConditions make_conditions(SnapshotTrigger trigger, int64_t available_bytes = 64 * kGiB) {
  return {.trigger = trigger,
          .is_leak_established = true,
          .timeout = 7s,
          .heap_used_bytes = kGiB,
          .max_heap_bytes = 2 * kGiB,
          .stacks = {.thread_count = 200, .frame_count = 4000},
          .footprint = {.anonymous_bytes = kAnonymousBytes, .page_table_bytes = 2 * kMiB},
          .headroom = {available_bytes, "memory.max"}};
}

// Returns the plan for `trigger` under otherwise equal `conditions`.
SnapshotPlan choose_plan(SnapshotConditions conditions, SnapshotTrigger trigger) {
  conditions.trigger = trigger;
  return choose_snapshot_plan(conditions);
}

void expect_running_jvm_skips(const SnapshotConditions& conditions, const testing::Matcher<std::string>& reason) {
  for (const SnapshotTrigger trigger : kRunningTriggers) {
    EXPECT_EQ(choose_plan(conditions, trigger).method, kSkip);
    EXPECT_THAT(choose_plan(conditions, trigger).reason, reason);
  }
}

TEST(SnapshotPolicy, CountsCopyOfZgcHeapInPauseAndMemory) {
  SnapshotConditions conditions = make_conditions(kCaughtError);
  conditions.zgc_used_bytes = 100 * kMiB;
  EXPECT_EQ(choose_snapshot_plan(conditions).method, kFork);
  conditions.zgc_used_bytes = kGiB;
  expect_running_jvm_skips(conditions, HasSubstr("GiB of heap to copy"));
  EXPECT_EQ(choose_plan(conditions, kRequest).zgc_copy_bytes, conditions.zgc_used_bytes);
  conditions.headroom.available_bytes = kForkBytes + kGiB;
  EXPECT_EQ(choose_plan(conditions, kRequest).method, kBlockingFork);
}

TEST(SnapshotPolicy, DegradesFromForkToBlockingForkToSkipAsHeadroomFalls) {
  for (const SnapshotTrigger trigger : {kExiting, kRequest}) {
    EXPECT_EQ(choose_snapshot_plan(make_conditions(trigger, kForkBytes)).method, kFork);
    EXPECT_EQ(choose_snapshot_plan(make_conditions(trigger, kForkBytes - 1)).method, kBlockingFork);
    EXPECT_EQ(choose_snapshot_plan(make_conditions(trigger, kBlockingForkBytes)).method, kBlockingFork);
    EXPECT_EQ(choose_snapshot_plan(make_conditions(trigger, kBlockingForkBytes - 1)).method, kSkip);
  }
  EXPECT_EQ(choose_snapshot_plan(make_conditions(kRequest, 20 * kMiB)).reason,
            "a heap snapshot needs 94 MiB of free memory; 20 MiB available (memory.max)");
}

TEST(SnapshotPolicy, NeverBlocksRunningJvm) {
  for (const SnapshotTrigger trigger : kRunningTriggers) {
    EXPECT_EQ(choose_snapshot_plan(make_conditions(trigger, kForkBytes)).method, kFork);
  }
  expect_running_jvm_skips(make_conditions(kRequest, kForkBytes - 1), HasSubstr("needs 644 MiB"));
  SnapshotConditions conditions = make_conditions(kRequest);
  conditions.has_child_run_out_of_memory = true;
  expect_running_jvm_skips(conditions, HasSubstr("ran out of memory"));
}

TEST(SnapshotPolicy, BudgetExcludesCopiedPagesOnlyIfApplicationRuns) {
  SnapshotConditions conditions = make_conditions(kRequest, kForkBytes);
  EXPECT_EQ(choose_snapshot_plan(conditions).dominator_budget_bytes, 150 * kMiB);
  EXPECT_EQ(choose_snapshot_plan(conditions).max_child_bytes, (150 + 68) * kMiB);
  conditions.has_child_run_out_of_memory = true;
  EXPECT_EQ(choose_snapshot_plan(conditions).method, kBlockingFork);
  EXPECT_EQ(choose_snapshot_plan(conditions).dominator_budget_bytes, 550 * kMiB);
  EXPECT_GT(choose_snapshot_plan(conditions).expected_pause, 1s);
}

TEST(SnapshotPolicy, CountsEveryPageAsCopiedIfOomKillCouldHitJvm) {
  SnapshotConditions group = make_conditions(kRequest, kForkBytes + 800 * kMiB - 1);
  SnapshotConditions best_effort = group;
  group.headroom.is_oom_fatal_to_group = true;
  best_effort.footprint.oom_score_adjustment = 1000;
  for (SnapshotConditions conditions : {group, best_effort}) {
    expect_running_jvm_skips(conditions, HasSubstr("needs 1.4 GiB"));
    EXPECT_EQ(choose_plan(conditions, kRequest).method, kBlockingFork);
    ++conditions.headroom.available_bytes;
    EXPECT_EQ(choose_plan(conditions, kCaughtError).method, kFork);
  }
}

TEST(SnapshotPolicy, CountsMemoryOfEscapeBarrier) {
  SnapshotConditions conditions = make_conditions(kRequest, 500 * kMiB);
  conditions.stacks = {.thread_count = 3000, .frame_count = 150'000};
  EXPECT_EQ(choose_snapshot_plan(conditions).method, kBlockingFork);
  conditions.stacks.has_escape_barrier = true;
  EXPECT_EQ(choose_snapshot_plan(conditions).method, kSkip);
}

TEST(SnapshotPolicy, ModeOffAllowsOnlyRequests) {
  SnapshotConditions conditions = make_conditions(kRequest);
  conditions.mode = SnapshotMode::kOff;
  expect_running_jvm_skips(conditions, HasSubstr("snapshot=off"));
  EXPECT_EQ(choose_plan(conditions, kExiting).method, kSkip);
  EXPECT_EQ(choose_plan(conditions, kRequest).method, kFork);
  EXPECT_EQ(choose_plan(conditions, kDumpRequest).method, kDump);
}

TEST(SnapshotPolicy, OnlyEarlyWarningNeedsEstablishedLeak) {
  SnapshotConditions conditions = make_conditions(kEarlyWarning);
  conditions.is_leak_established = false;
  conditions.mode = SnapshotMode::kOn;
  EXPECT_THAT(choose_snapshot_plan(conditions).reason, HasSubstr("established a leak"));
  EXPECT_EQ(choose_plan(conditions, kCaughtError).method, kFork);
}

TEST(SnapshotPolicy, NeverForksWithoutSeccompProofUnlessModeIsOn) {
  SnapshotConditions conditions = make_conditions(kRequest);
  conditions.seccomp_proof = make_error("unknown filter");
  expect_running_jvm_skips(conditions, "unknown filter; set snapshot=on if fork is allowed");
  EXPECT_EQ(choose_plan(conditions, kRequest).method, kNeedsDump);
  EXPECT_EQ(choose_plan(conditions, kDumpRequest).method, kInProcessDump);
  EXPECT_EQ(choose_plan(conditions, kExiting).method, kInProcessDump);
  conditions.mode = SnapshotMode::kOn;
  EXPECT_EQ(choose_plan(conditions, kCaughtError).method, kFork);
  EXPECT_EQ(choose_plan(conditions, kDumpRequest).method, kDump);
}

TEST(SnapshotPolicy, PredictedPauseLimitsOnlyRunningJvm) {
  SnapshotConditions threads = make_conditions(kRequest);
  threads.mode = SnapshotMode::kOn;
  SnapshotConditions page_tables = threads;
  SnapshotConditions slow_before = threads;
  threads.stacks = {.thread_count = 3000, .frame_count = 24'000, .has_escape_barrier = true};
  page_tables.footprint.page_table_bytes = 16 * kMiB;
  slow_before.previous_pause = {.modeled = 20ms, .measured = 400ms};
  expect_running_jvm_skips(threads, AllOf(HasSubstr("3,000 threads"), HasSubstr("limit is 100 ms")));
  expect_running_jvm_skips(page_tables, HasSubstr("16 MiB of page tables"));
  expect_running_jvm_skips(slow_before, HasSubstr("previous pause 400 ms"));
  for (const SnapshotConditions& conditions : {threads, page_tables, slow_before}) {
    EXPECT_EQ(choose_plan(conditions, kExiting).method, kFork);
    EXPECT_EQ(choose_plan(conditions, kRequest).method, kFork);
  }
}

TEST(SnapshotPolicy, PreservesHugePagesOfRunningJvm) {
  SnapshotConditions conditions = make_conditions(kCaughtError);
  conditions.footprint.transparent_huge_bytes = 64 * kMiB;
  EXPECT_EQ(choose_snapshot_plan(conditions).method, kFork);
  conditions.footprint.transparent_huge_bytes = 66 * kMiB;
  expect_running_jvm_skips(conditions, HasSubstr("66 MiB of transparent huge pages"));
  EXPECT_EQ(choose_plan(conditions, kExiting).method, kFork);
  conditions.footprint.hugetlb_bytes = 32 * kMiB;
  expect_running_jvm_skips(conditions, HasSubstr("32 MiB of hugetlb"));
  EXPECT_EQ(choose_plan(conditions, kRequest).method, kBlockingFork);
}

TEST(SnapshotPolicy, StrictOvercommitMustCoverChildAndHeapGrowth) {
  SnapshotConditions conditions = make_conditions(kCaughtError);
  conditions.footprint.private_mapped_bytes = 3 * kGiB;
  conditions.footprint.commit_available_bytes = 5 * kGiB;
  EXPECT_EQ(choose_snapshot_plan(conditions).method, kFork);
  --*conditions.footprint.commit_available_bytes;
  expect_running_jvm_skips(conditions, HasSubstr("vm.overcommit_memory=2"));
  EXPECT_EQ(choose_plan(conditions, kDumpRequest).method, kInProcessDump);
}

TEST(SnapshotPolicy, DumpsUnreadableHeapOnlyAtExitOrOnRequest) {
  SnapshotConditions conditions = make_conditions(kRequest);
  conditions.heap_error = "shared memory";
  expect_running_jvm_skips(conditions, "shared memory");
  EXPECT_EQ(choose_plan(conditions, kRequest).method, kNeedsDump);
  EXPECT_EQ(choose_plan(conditions, kDumpRequest).method, kDump);
  EXPECT_EQ(choose_plan(conditions, kExiting).method, kDump);
}

TEST(SnapshotPolicy, SkipsUninterruptiblePauseBeyondExitDeadline) {
  SnapshotConditions conditions = make_conditions(kExiting);
  conditions.timeout = 1s;
  conditions.stacks.frame_count = 1'000'000;
  EXPECT_THAT(choose_snapshot_plan(conditions).reason, HasSubstr("a heap snapshot would take"));
  conditions.heap_error = "shared memory";
  EXPECT_THAT(choose_snapshot_plan(conditions).reason, HasSubstr("a heap dump would take"));
}

TEST(PauseModel, CorrectionIsAdditiveOnGrowthAndProportionalOnShrinkage) {
  const PauseMeasurement previous{.modeled = 20ms, .measured = 60ms};
  EXPECT_EQ(correct_pause(50ms, previous), 90ms);
  EXPECT_EQ(correct_pause(10ms, previous), 30ms);
  EXPECT_EQ(correct_pause(10ms, PauseMeasurement{.modeled = 20ms, .measured = 5ms}), 10ms);
}

}  // namespace
}  // namespace jvmwatch
