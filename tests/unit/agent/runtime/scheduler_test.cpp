#include "agent/runtime/scheduler.h"

#include <gtest/gtest.h>

#include <semaphore>
#include <thread>

#include "agent/runtime/feature_registry.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

class SchedulerTest : public testing::Test {
 protected:
  static constexpr Feature kFeature = Feature::kBufferPools;
  static constexpr MonotonicTime kStartTime{1h};

  void TearDown() override { get_feature_registry().mark_recovered(kFeature); }

  void add_task(const TaskSchedule& schedule) {
    scheduler_.add_task({kFeature, schedule, [this](MonotonicTime) {
                           ++call_count_;
                           if (should_throw_) throw_error("injected failure");
                           return has_update_;
                         }});
  }

  void run_due_tasks(int round_count) {
    for (int i = 0; i < round_count; ++i) scheduler_.run_due_tasks(kStartTime);
  }

  Scheduler scheduler_;
  int call_count_ = 0;
  bool should_throw_ = false;
  bool has_update_ = true;
};

TEST(TaskSchedule, ScalesIntervalWithCpuTimeWithinBounds) {
  const TaskSchedule schedule{.interval = 1s, .cpu_budget = 0.125, .max_interval = 10s};
  EXPECT_EQ(schedule.compute_interval(1ms), 1s);
  EXPECT_EQ(schedule.compute_interval(500ms), 4s);
  EXPECT_EQ(schedule.compute_interval(5s), 10s);
  EXPECT_EQ(TaskSchedule{.interval = 1s}.compute_interval(5s), 1s);
}

TEST_F(SchedulerTest, SkipsTaskUntilIntervalHasElapsed) {
  add_task({.interval = 5s});
  scheduler_.run_due_tasks(kStartTime);
  scheduler_.run_due_tasks(kStartTime + 4s);
  EXPECT_EQ(call_count_, 1);
  scheduler_.run_due_tasks(kStartTime + 5s);
  EXPECT_EQ(call_count_, 2);
}

TEST_F(SchedulerTest, DelaysTaskThatExceedsCpuBudget) {
  scheduler_.add_task({kFeature, {.cpu_budget = 0.001}, [this](MonotonicTime) {
                         const ThreadCpuTime deadline = ThreadCpuClock::now() + 2ms;
                         while (ThreadCpuClock::now() < deadline) continue;
                         ++call_count_;
                         return true;
                       }});
  scheduler_.run_due_tasks(kStartTime);
  scheduler_.run_due_tasks(kStartTime + 1s);
  EXPECT_EQ(call_count_, 1);
  scheduler_.run_due_tasks(kStartTime + 1h);
  EXPECT_EQ(call_count_, 2);
}

TEST_F(SchedulerTest, RetriesTaskWithoutUpdateInNextRound) {
  add_task({.interval = 5s});
  has_update_ = false;
  run_due_tasks(2);
  EXPECT_EQ(call_count_, 2);
}

TEST_F(SchedulerTest, AbandonsTaskThatNeverSucceeds) {
  add_task({});
  should_throw_ = true;
  run_due_tasks(2 * Scheduler::kMaxConsecutiveFailures);
  EXPECT_EQ(call_count_, Scheduler::kMaxConsecutiveFailures);
  EXPECT_TRUE(get_feature_registry().is_disabled(kFeature));
}

TEST_F(SchedulerTest, RetriesAndRecoversTaskThatHasSucceededBefore) {
  add_task({});
  run_due_tasks(1);
  should_throw_ = true;
  run_due_tasks(2 * Scheduler::kMaxConsecutiveFailures);
  EXPECT_TRUE(get_feature_registry().is_disabled(kFeature));
  should_throw_ = false;
  run_due_tasks(1);
  EXPECT_FALSE(get_feature_registry().is_disabled(kFeature));
}

// A missed wake-up would block for an hour, and so fail by timeout.
TEST_F(SchedulerTest, WakesOnRoundRequestAndOnStop) {
  std::counting_semaphore<> completed_rounds(0);
  const std::jthread thread([&](const std::stop_token& stop_token) {
    scheduler_.run_rounds(stop_token, 1h, 1h, [&](MonotonicTime) { completed_rounds.release(); });
  });
  for (int i = 0; i < 3; ++i) {
    scheduler_.request_round();
    ASSERT_TRUE(completed_rounds.try_acquire_for(30s));
  }
}

}  // namespace
}  // namespace jvmwatch
