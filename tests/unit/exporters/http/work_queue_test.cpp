#include "exporters/http/work_queue.h"

#include <gmock/gmock.h>

namespace jvmwatch {
namespace {

TEST(WorkQueue, ServesClientsRoundRobinAndSkipsCanceledJobs) {
  WorkQueue queue(1s);
  std::vector<std::string> order;
  const auto owner = std::make_shared<int>();
  for (const std::string name : {"a1", "a2", "a3", "b1", "b2", "c1"}) {
    queue.submit({name.substr(0, 1), owner, [&order, name] { order.push_back(name); }});
  }
  queue.submit({"d", {}, [&] { order.emplace_back("canceled"); }});
  for (int count = 0; count < 7; ++count) queue.run_next_job();
  EXPECT_THAT(order, testing::ElementsAre("a1", "b1", "c1", "a2", "b2", "a3"));
}

TEST(WorkQueue, SleepsAfterBurstToLimitCpuShare) {
  WorkQueue queue(5ms);
  const auto owner = std::make_shared<int>();
  const auto use_cpu = [] {
    for (const ThreadCpuTime end_time = ThreadCpuClock::now() + 20ms; ThreadCpuClock::now() < end_time;) {
    }
  };
  const MonotonicTime start_time = MonotonicClock::now();
  queue.submit({"a", owner, use_cpu});
  queue.run_next_job();
  EXPECT_GE(MonotonicClock::now() - start_time, (20ms - 5ms) * WorkQueue::kCpuShareDivisor);
}

}  // namespace
}  // namespace jvmwatch
