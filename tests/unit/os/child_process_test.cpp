#include "os/child_process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>

#include "os/file.h"

// Sanitizers have their own allocator, and do not support a process that libc did not fork.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
namespace jvmwatch {
namespace {

using Outcome = ChildProcess::Outcome;

MonotonicTime get_deadline() { return MonotonicClock::now() + 60s; }

std::string sleep_forever() {
  while (true) pause();
}

TEST(ChildProcess, ReturnsResultAndKeepsOnlyRequestedDescriptor) {
  static bool ran_fork_handler = false;
  pthread_atfork([] { ran_fork_handler = true; }, nullptr, nullptr);
  const FileDescriptor closed = open_file("/dev/null", O_RDONLY);
  const FileDescriptor kept = open_file("/dev/null", O_RDONLY);
  ChildProcess child;
  child.start(
      [&] {
        std::atomic<unsigned> sum = 0;
        ChildProcess::create_workers(3).run_parallel(
            [&](unsigned worker) { sum += std::string(100'000, 'x').size() * worker; });
        return std::to_string(sum) + (fcntl(closed.get(), F_GETFD) < 0 ? " closed" : "") +
               (fcntl(kept.get(), F_GETFD) >= 0 ? " kept" : "");
      },
      kept.get());
  ASSERT_EQ(child.wait_until(get_deadline()), Outcome::kDone);
  EXPECT_EQ(child.get_result(), "300000 closed kept");
  EXPECT_FALSE(ran_fork_handler);
}

TEST(ChildProcess, CrashDoesNotRunParentSignalHandler) {
  const auto previous = std::signal(SIGSEGV, [](int) { _exit(0); });
  ChildProcess child;
  child.start([] { return std::string(1, *reinterpret_cast<volatile char*>(getpid() % 64)); });
  std::signal(SIGSEGV, previous);
  EXPECT_EQ(child.wait_until(get_deadline()), Outcome::kCrashed);
  EXPECT_THAT(child.format_error(), testing::HasSubstr("signal 11"));
}

TEST(ChildProcess, KillsChildOnStallOrDeadline) {
  ChildProcess stalled_child;
  stalled_child.start(sleep_forever);
  EXPECT_EQ(stalled_child.wait_until(get_deadline(), 20ms), Outcome::kStalled);
  EXPECT_THAT(stalled_child.format_error(), testing::HasSubstr("no CPU progress for 20"));
  ChildProcess timed_out_child;
  timed_out_child.start(sleep_forever);
  EXPECT_EQ(timed_out_child.wait_until(MonotonicTime()), Outcome::kTimedOut);
}

TEST(ChildProcess, ExitsAtMemoryLimitWithoutParentCheck) {
  const auto run_with_allocation = [](size_t bytes) {
    ChildProcess child(16 * kMiB);
    child.start([&] {
      const std::string memory(bytes, 'x');
      const ThreadCpuTime end_time = ThreadCpuClock::now() + 50ms;
      while (ThreadCpuClock::now() < end_time) {
      }
      return memory.substr(bytes - 1);
    });
    return child.wait_until(get_deadline());
  };
  EXPECT_EQ(run_with_allocation(4 * kMiB), Outcome::kDone);
  EXPECT_EQ(run_with_allocation(256 * kMiB), Outcome::kOutOfMemory);
}

TEST(ChildProcess, ReportsAllocationFailure) {
  ChildProcess child;
  child.start([] { return std::string(size_t{1} << 60, 'x'); });
  EXPECT_EQ(child.wait_until(get_deadline()), Outcome::kOutOfMemory);
}

}  // namespace
}  // namespace jvmwatch
#endif
