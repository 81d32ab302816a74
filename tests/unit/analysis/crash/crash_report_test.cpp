#include "analysis/crash/crash_report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <format>
#include <string>

#include "analysis/crash/crash_log_parser.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr std::string_view kMallocFailure = "Native memory allocation (malloc) failed to allocate 1048576 bytes for X";
constexpr std::string_view kCommitFailure =
    "Native memory allocation (mmap) failed to map 1073741824 bytes. Error detail: committing reserved memory.";
constexpr std::string_view kLinuxVm = "OpenJDK 64-Bit Server VM (25.0.3, mixed mode, linux-amd64)";
constexpr std::string_view kSpareMemory = "MemTotal: 16000000 kB\nMemAvailable: 8000000 kB\nSwapTotal: 0 kB\n";

std::string format_crash_log(std::string_view failure, std::string_view body, std::string_view vm = kLinuxVm) {
  return std::format(
      "#\n# There is insufficient memory for the Java Runtime Environment to continue.\n# {}\n# Possible reasons:\n"
      "#   In 32 bit mode, the process size limit was hit\n#\n#  Out of Memory Error (a.cpp:1), pid=7, tid=8\n#\n"
      "# Java VM: {}\n\n---------------  S Y S T E M  ---------------\n{}\n",
      failure, vm, body);
}

v1::Report explain_text(const std::string& text) {
  CrashLogParser parser("hs_err");
  for (const std::string_view line : split(text, '\n')) parser.add_line(line);
  const std::deque<CrashLog> logs = parser.take_logs();
  return logs.empty() ? v1::Report() : explain_crashes({logs.begin(), logs.end()});
}

std::string find_setting(std::string_view failure, std::string_view body, std::string_view vm = kLinuxVm) {
  return explain_text(format_crash_log(failure, std::string(kSpareMemory) + std::string(body), vm)).limit().setting();
}

TEST(CrashReport, NamesAddressSpaceLimitOnlyIfRequestNeedsAddressSpace) {
  constexpr std::string_view kLimit = "rlimit (soft/hard): NPROC 9999/9999 , AS 4000000k/infinity , DATA infinity\n";
  EXPECT_EQ(find_setting(kMallocFailure, std::string(kLimit) + "Virtual Size: 3999500K"), "ulimit -v");
  EXPECT_EQ(find_setting(kMallocFailure, std::string(kLimit) + "Virtual Size: 3000000K"), "");
  EXPECT_EQ(find_setting(kCommitFailure, std::string(kLimit) + "Virtual Size: 3500000K"), "");
  EXPECT_EQ(find_setting(kMallocFailure, std::string(kLimit) + "00000000-f4200000 ---p 00000000 00:00 0"), "ulimit -v");
}

TEST(CrashReport, NamesCommitLimitOnlyIfSystemStaysWithinIt) {
  EXPECT_EQ(find_setting(kCommitFailure, "CommitLimit: 8000000 kB\nCommitted_AS: 7500000 kB"), "CommitLimit");
  EXPECT_EQ(find_setting(kCommitFailure, "CommitLimit: 8000000 kB\nCommitted_AS: 9000000 kB"), "");
  EXPECT_EQ(find_setting(kCommitFailure, "CommitLimit: 8000000 kB\nCommitted_AS: 2000000 kB"), "");
}

TEST(CrashReport, CountsPageCacheAndSwapAsAvailable) {
  const auto find_with = [](std::string_view rest) {
    return explain_text(format_crash_log(kCommitFailure, "SwapTotal: 0 kB\nMemTotal: 4000000 kB\nMemFree: 9000 kB\n" +
                                                             std::string(rest)))
        .limit()
        .setting();
  };
  EXPECT_EQ(find_with("Cached: 9000 kB"), "physical memory and swap");
  EXPECT_EQ(find_with("Cached: 3000000 kB"), "");
  EXPECT_EQ(find_with("SwapTotal: 4000000 kB\nSwapFree: 3000000 kB"), "");
  EXPECT_EQ(find_with("MemAvailable: 9000 kB\nCached: 3000000 kB"), "physical memory and swap");
}

TEST(CrashReport, NamesMappingLimit) {
  constexpr std::string_view kCount = "Total number of mappings: 65531\n/proc/sys/vm/max_map_count (maximum number):";
  EXPECT_EQ(find_setting(kCommitFailure, std::string(kCount) + " 65530"), "vm.max_map_count");
  EXPECT_EQ(find_setting(kCommitFailure, std::string(kCount) + "\n65530"), "vm.max_map_count");
  EXPECT_EQ(find_setting(kCommitFailure, std::string(kCount) + "\n262144"), "");
}

TEST(CrashReport, NamesThreadLimits) {
  constexpr std::string_view kFailure = "Cannot create worker GC thread. Out of system resources.";
  EXPECT_EQ(find_setting(kFailure, "maximum number of tasks: 10\ncurrent number of tasks: 10"), "pids.max");
  EXPECT_EQ(find_setting(kFailure, "rlimit: STACK 8192k, NPROC 1024, AS infinity"), "ulimit -u");
  EXPECT_EQ(find_setting(kFailure, "rlimit: STACK 8192k, NPROC 96338, AS infinity"), "");
  EXPECT_EQ(find_setting(kMallocFailure, "rlimit: STACK 8192k, NPROC 1024, AS infinity"), "");
  EXPECT_EQ(explain_text(format_crash_log(kFailure, "")).resource(), v1::RESOURCE_THREADS);
}

TEST(CrashReport, NamesWindowsCommitLimitBefore32BitAddressSpace) {
  constexpr std::string_view kVm = "Java HotSpot(TM) Client VM (25.0-b1 mixed mode windows-x86 )";
  EXPECT_THAT(find_setting(kMallocFailure, "TotalPageFile size 15639M (AvailPageFile size 3M)", kVm),
              HasSubstr("page file"));
  EXPECT_THAT(find_setting(kMallocFailure, "Memory: 4k page, physical 9k(9k free), swap 9000000k(900k free)", kVm),
              HasSubstr("page file"));
  EXPECT_EQ(find_setting(kMallocFailure, "TotalPageFile size 15639M (AvailPageFile size 9000M)", kVm),
            "32-bit address space");
}

TEST(CrashReport, NamesHeapPlacementOnlyIfCHeapReachesJavaHeap) {
  constexpr std::string_view kHeap = "heap address: 0x0000000080000000, size: 2048 MB, Compressed Oops mode: 32-bit\n";
  EXPECT_EQ(find_setting(kMallocFailure, std::string(kHeap) + "01000000-7fff0000 rw-p 00000000 00:00 0 [heap]"),
            "-XX:HeapBaseMinAddress");
  EXPECT_EQ(find_setting(kMallocFailure, std::string(kHeap) + "01000000-02000000 rw-p 00000000 00:00 0 [heap]"), "");
}

TEST(CrashReport, ReadsPrefixedLinesAndDecimalCommas) {
  const std::string text = format_crash_log(
      kMallocFailure, "Time: Thu Jan  7 18:43:51 2027 UTC elapsed time: 12,5 seconds\n" + std::string(kSpareMemory));
  std::string prefixed;
  for (int index = 0; const std::string_view line : split(text, '\n')) {
    prefixed += std::format("jvm 1    | 18:43:{} | {}\n", ++index, line);
  }
  const v1::Report report = explain_text(prefixed);
  EXPECT_EQ(report.SerializeAsString(), explain_text(text).SerializeAsString());
  EXPECT_EQ(report.uptime_nanos(), 12'500'000'000);
  EXPECT_EQ(report.time_unix_nanos(), 1'799'347'431'000'000'000);
}

TEST(CrashReport, ReadsMemoryTrackingAfterEnvironment) {
  const v1::Report report = explain_text(format_crash_log(
      kMallocFailure,
      "Environment Variables:\njava_command: secret\nSignal Handlers:\n-  Thread (reserved=9000KB, committed=2048KB)"));
  EXPECT_THAT(report.evidence(), Contains(HasSubstr("Thread 2.0 MiB")));
  EXPECT_EQ(report.run().main(), "");
}

TEST(CrashReport, NamesNoLimitInAnyTruncatedLogWithSpareMemory) {
  const std::string text = format_crash_log(
      kMallocFailure, "rlimit: AS 9000000k, DATA 9000000k\nVirtual Size: 3000000K\n" + std::string(kSpareMemory));
  for (size_t size = text.find("continue"); size < text.size(); ++size) {
    EXPECT_EQ(explain_text(text.substr(0, size)).limit().setting(), "") << text.substr(0, size);
  }
  EXPECT_THAT(explain_text(text.substr(0, text.find("------"))).notes(), Contains(HasSubstr("truncated")));
}

}  // namespace
}  // namespace jvmwatch
