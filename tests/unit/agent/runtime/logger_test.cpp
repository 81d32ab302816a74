#include "agent/runtime/logger.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <future>

#include "os/file.h"

namespace jvmwatch {
namespace {

// Redirects stderr to a pipe. The parameter is the pipe's status flags.
class LoggerTest : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    flush_log(MonotonicClock::now() + 30s);
    int descriptors[2];
    ASSERT_EQ(pipe(descriptors), 0);
    reader_ = FileDescriptor(descriptors[0]);
    const FileDescriptor writer(descriptors[1]);
    fcntl(writer.get(), F_SETFL, GetParam());
    dup2(writer.get(), STDERR_FILENO);
  }

  std::string read_output() {
    auto output = std::async(std::launch::async, [&] { return read_all(reader_.get()); });
    EXPECT_TRUE(flush_log(MonotonicClock::now() + 30s));
    dup2(original_stderr_.get(), STDERR_FILENO);
    return output.get();
  }

  FileDescriptor original_stderr_{dup(STDERR_FILENO)};
  FileDescriptor reader_;
};

TEST_P(LoggerTest, WritesMessagesAndTextInOrder) {
  log_message("first");
  log_text("second\nthird\n");
  EXPECT_EQ(read_output(), "jvmwatch: first\nsecond\nthird\n");
}

TEST_P(LoggerTest, WritesMessageAsOneJsonLine) {
  set_json_logging(true);
  log_message("a \"b\"\n\xff");
  const std::string output = read_output();
  set_json_logging(false);
  EXPECT_TRUE(output.starts_with(R"({"time":"2)")) << output;
  EXPECT_TRUE(output.ends_with(R"(Z","level":"warn","logger":"jvmwatch","message":"a \"b\"\n)"
                               "\uFFFD\"}\n"))
      << output;
}

TEST_P(LoggerTest, DropsAndCountsMessagesWhileStderrIsBlocked) {
  const std::string text(4'000'000, 'x');  // Exceeds the capacity of the pipe and of the queue
  log_text(text);
  for (int i = 0; i < 3; ++i) log_message("dropped");
  EXPECT_FALSE(flush_log(MonotonicClock::now() + 10ms));
  EXPECT_EQ(read_output().substr(text.size()), "jvmwatch: dropped 3 messages: stderr was blocked\n");
}

TEST_P(LoggerTest, DoesNotWriteToCloseOnExecDescriptor) {
  fcntl(STDERR_FILENO, F_SETFD, FD_CLOEXEC);
  log_message("discarded");
  EXPECT_EQ(read_output(), "");
}

INSTANTIATE_TEST_SUITE_P(StatusFlags, LoggerTest, testing::Values(0, O_NONBLOCK));

}  // namespace
}  // namespace jvmwatch
