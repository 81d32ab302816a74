#include "analysis/threads/dump_series.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <utility>

#include "analysis/threads/thread_dump_parser.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr std::string_view kQueryStack =
    "sun.nio.ch.SocketDispatcher.read0(Native Method)|sun.nio.ch.NioSocketImpl.read(N.java:1)|"
    "org.db.PgStatement.execute(P.java:1)|java.lang.Thread.run(Thread.java:1)";

struct DumpSample {
  int second = 0;
  std::string_view stack = kQueryStack;
  int cpu_millis = 0;  // Negative for JDK 8
  std::string_view state = "RUNNABLE";
  int address = 1;
};

std::string format_sample(const DumpSample& sample) {
  const std::string times =
      sample.cpu_millis < 0 ? "" : std::format("cpu={},00ms elapsed={},50s ", sample.cpu_millis, sample.second);
  return std::format(
      "2027-01-07 10:00:{:02}\nFull thread dump OpenJDK 64-Bit Server VM (25 mixed mode):\n\n"
      "\"Reference Handler\" #2 daemon {}tid=0x{} nid=0x2 runnable\n   java.lang.Thread.State: RUNNABLE\n\n"
      "\"worker\" #9 {}tid=0x9 nid=0x9 runnable\n   java.lang.Thread.State: {}\n\tat {}\n\n"
      "\"VM Thread\" tid=0x3 nid=0x3 runnable\n\nJNI global refs: 1\n",
      sample.second, times, sample.address, times, sample.state, join(split(sample.stack, '|'), "\n\tat "));
}

v1::ThreadDump analyze_log(const std::string& text) {
  DumpCollection collection;
  ThreadDumpParser parser({.path = "log"}, collection);
  for (size_t number = 0; const std::string_view line : split(text, '\n')) parser.add_line(line, ++number);
  parser.finish_dump();
  return collection.dumps.empty() ? v1::ThreadDump() : analyze_thread_dumps(std::move(collection.dumps));
}

v1::ThreadDump compare_samples(const DumpSample& first, const DumpSample& second) {
  return analyze_log(format_sample(first) + format_sample(second));
}

std::string serialize_without_sources(v1::ThreadDump dump) {
  dump.clear_sources();
  return dump.SerializeAsString();
}

TEST(DumpSeries, ConfirmsStuckCallOnlyByCpuTime) {
  const v1::ThreadDump dump = compare_samples({.second = 10}, {.second = 0});
  ASSERT_EQ(dump.stuck_size(), 1);
  EXPECT_TRUE(dump.stuck(0).confirmed());
  EXPECT_EQ(dump.stuck(0).reason(), v1::STUCK_REASON_IO);
  EXPECT_EQ(dump.stuck(0).duration_nanos(), 10'000'000'000);
  EXPECT_EQ(compare_samples({}, {.second = 10, .cpu_millis = 40}).stuck_size(), 0);
  EXPECT_FALSE(compare_samples({.cpu_millis = -1}, {.second = 10, .cpu_millis = -1}).stuck(0).confirmed());
}

TEST(DumpSeries, DoesNotReportThreadsThatWaitForWork) {
  for (const std::string_view stack : {
           "sun.misc.Unsafe.park(Native Method)|java.util.concurrent.LinkedBlockingQueue.take(L.java:1)|a.B.run(B)",
           "java.lang.Object.wait(Native Method)|a.Pipeline.getTask(P.java:1)",
           "java.lang.Thread.sleep0(Native Method)|a.Cleaner.run(C.java:1)",
           "sun.nio.ch.Net.accept(Native Method)|a.Acceptor.run(A.java:1)",
           "io.netty.channel.epoll.Native.epollWait0(Native Method)|io.netty.EventLoop.run(E.java:1)",
           "java.io.FileInputStream.readBytes(Native Method)|a.Console.run(C.java:1)",
           "sun.misc.Unsafe.park(Native Method)|java.util.concurrent.CountDownLatch.await(C.java:1)|a.App.main(A)",
           "java.net.SocketInputStream.socketRead0(Native Method)|sun.rmi.TCPTransport.handleMessages(T.java:1)",
       }) {
    EXPECT_EQ(compare_samples({.stack = stack}, {.second = 10, .stack = stack}).stuck_size(), 0) << stack;
  }
}

TEST(DumpSeries, FindsLoopWhoseInnermostLineChanges) {
  const DumpSample first{.stack = "a.B.spin(B.java:1)|a.B.run(B.java:9)"};
  const v1::ThreadDump dump =
      compare_samples(first, {10, "java.util.HashMap.get(H.java:1)|a.B.spin(B.java:2)|a.B.run(B.java:9)", 9000});
  ASSERT_EQ(dump.stuck_size(), 1);
  EXPECT_EQ(dump.stuck(0).reason(), v1::STUCK_REASON_BUSY);
  EXPECT_DOUBLE_EQ(dump.groups(0).cpu_load(), 0.9);
  EXPECT_EQ(compare_samples(first, {10, "a.B.other(B.java:5)|a.B.run(B.java:9)", 9000}).stuck_size(), 0);
}

TEST(DumpSeries, ComparesNeitherProcessesNorCopies) {
  const v1::ThreadDump processes = compare_samples({}, {.second = 10, .address = 2});
  EXPECT_EQ(processes.stuck_size(), 0);
  EXPECT_EQ(processes.other_processes_size(), 1);
  const v1::ThreadDump copies = compare_samples({}, {});
  EXPECT_EQ(copies.stuck_size(), 0);
  EXPECT_THAT(copies.notes(), Contains(HasSubstr("same time")));
}

TEST(DumpSeries, IgnoresPrefixesAndOtherOutputBetweenAnyLines) {
  const std::string text = format_sample({}) + format_sample({.second = 10});
  const std::string expected = serialize_without_sources(analyze_log(text));
  const auto lines = split(text, '\n');
  std::string prefixed;
  for (size_t index = 0; index < lines.size(); ++index) {
    prefixed += std::format("10:00:{} INFO [stdout] {}\n", index, lines[index]);
    const size_t offset = lines[index].data() - text.data();
    for (const char* other : {"\"quoted\" output\n", "42\n", "\n", "- item\n",
                              "java.io.IOException: x\n\tat a.B.c(B.java:1)\n\tat java.lang.Thread.run(T.java:1)\n"}) {
      v1::ThreadDump dump = analyze_log(std::string(text).insert(offset, other));
      EXPECT_EQ(serialize_without_sources(std::move(dump)), expected) << other << "before " << lines[index];
    }
  }
  EXPECT_EQ(serialize_without_sources(analyze_log(prefixed)), expected);
}

TEST(DumpSeries, ReadsNoBreakSpacesAndDetectsTruncatedFileDump) {
  const std::string text =
      "7\n2027-01-07T10:00:00Z\n25+36\n\n#1 \"main\" RUNNABLE 2027-01-07T10:00:00Z\n"
      "\u00A0\u00A0at\u00A0app//a.B.c(B.java:1)\n    at a.B.main(B.java:2)\n\n";
  const v1::ThreadDump dump = analyze_log(text);
  EXPECT_EQ(dump.groups(0).frames(0), "a.B.c(B.java:1)");
  EXPECT_FALSE(dump.incomplete());
  EXPECT_TRUE(analyze_log(text.substr(0, text.find("main(B"))).incomplete());
}

TEST(DumpSeries, SkipsTruncatedLastDump) {
  const std::string whole = format_sample({}) + format_sample({.second = 10}), last = format_sample({.second = 20});
  for (size_t size = last.find("#2"); size < last.find("tid=0x3"); ++size) {
    const v1::ThreadDump dump = analyze_log(whole + last.substr(0, size));
    EXPECT_EQ(dump.sources_size(), 2);
    EXPECT_EQ(dump.stuck_size(), 1);
  }
  EXPECT_TRUE(analyze_log(last.substr(0, last.find("PgStatement"))).incomplete());
}

}  // namespace
}  // namespace jvmwatch
