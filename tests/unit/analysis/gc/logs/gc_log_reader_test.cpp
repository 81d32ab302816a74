#include "analysis/gc/logs/gc_log_reader.h"

#include <gmock/gmock.h>

#include <format>
#include <string>
#include <vector>

#include "base/text.h"
#include "proto/enum_names.h"

namespace jvmwatch::gc_logs {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

v1::GcReport analyze_log_files(const std::vector<std::string>& files, const LogSelection& selection = {}) {
  GcLogReader reader(selection);
  for (const std::string& file : files) {
    reader.start_file("gc.log");
    const auto lines = split(file, '\n');
    for (size_t i = 0; i < lines.size(); ++i)
      reader.add_line({.text = lines[i], .number = i + 1, .is_terminated = i + 1 < lines.size()});
    EXPECT_TRUE(reader.finish_file()) << file;
  }
  return reader.build_report();
}

// "KIND/CAUSE COUNT MICROSECONDS" for each cause.
std::vector<std::string> list_logged_causes(const v1::GcReport& report) {
  std::vector<std::string> rows;
  for (const v1::PauseStatistics& row : report.by_cause())
    rows.push_back(
        std::format("{}/{} {} {}", format_enum(row.kind()), row.cause(), row.count(), row.total_nanos() / 1000));
  return rows;
}

std::vector<std::string> list_advice_ids(const v1::GcReport& report) {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : report.advice()) ids.push_back(finding.id());
  return ids;
}

// One young pause of 10 ms a second, each after 100 MiB of allocation, with 2 MiB of promotion.
std::string make_g1_log(int first_id, int end_id, std::string_view cpu_times = "User=0.02s Sys=0.00s Real=0.01s") {
  std::string log = first_id == 0 ? "[0.000s][info][gc] Using G1\n" : "";
  for (int id = first_id; id < end_id; ++id) {
    log += std::format(
        "[{0}.000s][info][gc,phases] GC({1})   Evacuate Collection Set: 8.0ms\n"
        "[{0}.000s][info][gc,heap] GC({1}) Eden regions: 50->0(50)\n"
        "[{0}.000s][info][gc,heap] GC({1}) Old regions: {1}->{0}\n"
        "[{0}.000s][info][gc] GC({1}) Pause Young (Normal) (G1 Evacuation Pause) {2}M->{3}M(256M) 10.000ms\n"
        "[{0}.000s][info][gc,cpu] GC({1}) {4}\n",
        id + 1, id, 100 + 2 * id, 2 + 2 * id, cpu_times);
  }
  return log;
}

TEST(GcLogReader, ComputesRatesAndInfersRegionSize) {
  const v1::GcReport report = analyze_log_files({make_g1_log(0, 10)});
  EXPECT_THAT(list_logged_causes(report), ElementsAre("young/G1 Evacuation Pause 10 100000"));
  EXPECT_DOUBLE_EQ(report.throughput(), 0.99);
  EXPECT_DOUBLE_EQ(report.allocation_bytes_per_second(), 100 << 20);
  EXPECT_DOUBLE_EQ(report.promotion_bytes_per_second(), 2 << 20);
  EXPECT_EQ(report.phases(0).name(), "Evacuate Collection Set");
  EXPECT_EQ(report.phases(0).total_nanos(), to_nanos(80ms));
  EXPECT_EQ(report.cpu_times().user_nanos(), to_nanos(200ms));
  EXPECT_THAT(report.advice(), IsEmpty());
}

TEST(GcLogReader, RotationAtAnyLineGivesSameReport) {
  const auto serialize = [](v1::GcReport report) {
    report.mutable_log()->clear_files();
    report.mutable_log()->clear_lines();
    return report.SerializeAsString();
  };
  const std::string log = make_g1_log(0, 4), expected = serialize(analyze_log_files({log}));
  for (size_t end = log.find('\n') + 1; end < log.size(); end = log.find('\n', end) + 1)
    EXPECT_EQ(serialize(analyze_log_files({log.substr(end), log.substr(0, end)})), expected) << log.substr(end);
}

TEST(GcLogReader, LiveSetTrendIncludesLevelPeriod) {
  const v1::GcReport report = analyze_log_files(
      {make_g1_log(0, 3) +
       "[1000.000s][info][gc] GC(3) Pause Young (Normal) (G1 Evacuation Pause) 99M->6M(256M) 1.000ms\n"});
  EXPECT_EQ(report.live_set().measurements(), 3);
  EXPECT_NEAR(report.live_set().bytes_per_second(), 2100, 100);
}

TEST(GcLogReader, OrdersConcatenatedFiles) {
  const v1::GcReport report = analyze_log_files({make_g1_log(0, 10) + make_g1_log(20, 30) + make_g1_log(10, 20)});
  EXPECT_EQ(report.log().runs_size(), 1);
  EXPECT_DOUBLE_EQ(report.throughput(), 0.99);
}

TEST(GcLogReader, ExcludesMissingFileAndRepeatedFile) {
  const v1::GcReport report = analyze_log_files({make_g1_log(0, 10), make_g1_log(20, 31), make_g1_log(0, 10)});
  EXPECT_EQ(report.pauses().count(), 21);
  EXPECT_EQ(report.cpu_times().pauses(), 21);
  EXPECT_EQ(report.log().covered_nanos(), to_nanos(20010ms));
  EXPECT_DOUBLE_EQ(report.allocation_bytes_per_second(), 100 << 20);
  EXPECT_THAT(report.log().notes(), ElementsAre(HasSubstr("given twice"), HasSubstr("1 gap")));
}

TEST(GcLogReader, EqualZgcPausesAreNotRepetition) {
  const std::string line = "[0.318s][info][gc,phases] GC(19) Y: Pause Mark End 0.010ms\n";
  EXPECT_EQ(analyze_log_files({line, line}).pauses().count(), 2);
}

TEST(GcLogReader, CombinesOrSelectsRuns) {
  const std::string log = make_g1_log(0, 10) +
                          "[0.004s][info][gc] Using G1\n"
                          "[2.004s][info][gc] GC(0) Pause Full (System.gc()) 9M->1M(256M) 20.000ms\n";
  const v1::GcReport report = analyze_log_files({log});
  EXPECT_EQ(report.pauses().count(), 11);
  EXPECT_DOUBLE_EQ(report.throughput(), 0.99);
  EXPECT_EQ(report.live_set().first_bytes(), 1 << 20);
  EXPECT_THAT(report.log().notes(), ElementsAre(HasSubstr("2 JVM runs")));
  EXPECT_EQ(analyze_log_files({log}, {.run_number = 1}).pauses().count(), 10);
}

TEST(GcLogReader, SelectsTimeRange) {
  const v1::GcReport by_age = analyze_log_files({make_g1_log(0, 10)}, {.time_range = {.since = Duration(2500ms)}});
  EXPECT_EQ(by_age.pauses().count(), 3);
  EXPECT_EQ(by_age.phases(0).count(), 3);
  EXPECT_EQ(by_age.log().covered_nanos(), to_nanos(2500ms));
  const std::string log =
      "2027-01-07T13:00:00.000+0100: 5.000: [GC (Allocation Failure)  9K->1K(20K), 0.0010000 secs]\n"
      "2027-01-07T13:10:00.000+0100: 605.000: [Full GC (Ergonomics)  9K->1K(20K), 0.0020000 secs]\n";
  const v1::GcReport by_date =
      analyze_log_files({log}, {.time_range = {.since = *parse_time_bound("2027-01-07 12:05")}});
  EXPECT_THAT(list_logged_causes(by_date), ElementsAre("full/Ergonomics 1 2000"));
}

TEST(GcLogReader, AcceptsAnyDecorators) {
  constexpr const char* kAllDecorators =
      "[2027-01-07T03:12:44.123+0000][1.500s][1799291564123ms][1500ms][9000000000ns][1500000000ns][9a][7][8][info][gc]"
      " ";
  for (const std::string_view decorators :
       {"", "[1,500s] ", "[1500ms][info] ", "[gc       ] ", "[2027-01-07T03:12:44.123+0000] ",
        "[1799291564123ms][host] ", kAllDecorators}) {
    const v1::GcReport report = analyze_log_files(
        {std::string(decorators) + "GC(3) Pause Young (Mixed) (G1 Evacuation Pause) (Evacuation Failure: Allocation) "
                                   "5M->2M(10M) 1,250ms\n"});
    EXPECT_THAT(list_logged_causes(report), ElementsAre("mixed/G1 Evacuation Pause 1 1250")) << decorators;
    EXPECT_EQ(report.evacuation_failures(), 1);
    EXPECT_EQ(report.log().times_unknown(), !decorators.contains('1')) << decorators;
    EXPECT_FALSE(report.has_throughput());
  }
}

TEST(GcLogReader, CountsUnrecognizedLines) {
  const v1::GcReport report =
      analyze_log_files({make_g1_log(0, 1) + "[2.000s][info][gc] GC(1) Pause Novel 3.000ms\n"
                                             "[2.000s][info][gc] GC(2) Pause Young (Normal) 5M->\n"
                                             "[2.000s][info][gc] GC(3) Novelty\n"
                                             "[2.000s][debug][gc,heap] GC(3) Detail\n"
                                             "2.000: [NewCollector 9K->1K(20K), 0.0010000 secs]\n"});
  EXPECT_EQ(report.log().unrecognized_lines(), 4);
  EXPECT_EQ(report.log().examples(0).line_number(), 7);
  EXPECT_THAT(list_logged_causes(report), Contains("unknown/Novel 1 3000"));
}

TEST(GcLogReader, AdvisesOnCpuTimesAndSafepoints) {
  const auto get_advice = [](const std::string& log) { return list_advice_ids(analyze_log_files({log})); };
  EXPECT_THAT(get_advice(make_g1_log(0, 5, "User=0.02s Sys=0.00s Real=0.20s")), ElementsAre("gc_cpu_starvation"));
  EXPECT_THAT(get_advice(make_g1_log(0, 5, "User=0.02s Sys=0.30s Real=0.20s")), ElementsAre("gc_system_time"));
  EXPECT_THAT(get_advice(make_g1_log(0, 5, "User=0.00s Sys=0.00s Real=0.02s")), IsEmpty());
  EXPECT_THAT(get_advice(make_g1_log(0, 1) +
                         "[3.000s][info][safepoint] Safepoint \"Cleanup\", Time since last: 1 ns, Reaching safepoint: "
                         "900000000 ns, At safepoint: 1 ns, Total: 900000001 ns\n"),
              ElementsAre("slow_safepoint"));
}

TEST(GcLogReader, CountsNestedPauseOnceInThroughput) {
  const v1::GcReport report =
      analyze_log_files({"[0.000s][info][gc] Using Serial\n"
                         "[0.999s][info][gc] GC(1) Pause Full (Allocation Failure) 9M->1M(20M) 99.000ms\n"
                         "[1.000s][info][gc] GC(0) Pause Young (Allocation Failure) 9M->1M(20M) 100.000ms\n"});
  EXPECT_DOUBLE_EQ(report.throughput(), 0.9);
  EXPECT_THAT(report.log().notes(), ElementsAre(HasSubstr("99 ms twice")));
}

TEST(GcLogReader, SeparatesInterleavedCmsEvents) {
  const v1::GcReport report = analyze_log_files(
      {"1.000: [GC [1 CMS-initial-mark: 50K(90K)] 60K(99K), 0.0010000 secs] [Times: user=0.01 sys=0.00, real=0.00 "
       "secs]\n"
       "2.000: [GC[YG occupancy: 5 K (9 K)]2.000: [GC 2.000: [ParNew\n"
       "Desired survivor size 100 bytes, new threshold 2 (max 6)\n"
       "- age   1:     300 bytes,     300 total\n"
       ": 5K->1K(9K), 0.0019000 secs] 55K->52K(99K), 0.0020000 secs] [Times: user=0.01 sys=0.00, real=0.00 secs]\n"
       "2.002: [Rescan (parallel) , 0.0030000 secs] [1 CMS-remark: 51K(90K)] 52K(99K), 0.0060000 secs]\n"
       "3.000: [GC 3.000: [ParNew (promotion failed): 9K->9K(9K), 0.0100000 secs]3.010: [CMS3.020: "
       "[CMS-concurrent-sweep: 0.500/1.000 secs] [Times: user=9.00 sys=0.00, real=1.00 secs]\n"
       " (concurrent mode failure): 89K->30K(90K), 0.4000000 secs] 95K->30K(99K), [CMS Perm : 7K->7K(8K)] icms_dc=3 , "
       "0.5000000 secs] [Times: user=0.50 sys=0.00, real=0.50 secs]\n"});
  EXPECT_THAT(list_logged_causes(report), ElementsAre("full/ 1 500000", "concurrent_phase/Remark 1 4000",
                                                      "young/ 1 2000", "concurrent_phase/Initial Mark 1 1000"));
  EXPECT_EQ(report.cpu_times().user_nanos(), to_nanos(510ms));
  EXPECT_EQ(report.live_set().last_bytes(), 30 << 10);
  EXPECT_THAT(report.survivor_bytes_by_age(), ElementsAre(300));
  EXPECT_THAT(list_advice_ids(report), ElementsAre("concurrent_mode_failure"));
  EXPECT_EQ(report.log().unrecognized_lines(), 0);
}

TEST(GcLogReader, SeparatesInterleavedG1Events) {
  const v1::GcReport report = analyze_log_files(
      {"1,000: #4: [GC pause (G1 Evacuation Pause) (mixed)1,0011,001: : [GC concurrent-mark-start]\n"
       " 1,001: [G1Ergonomics (CSet Construction) finish, predicted time: 3,00 ms]\n"
       "1,002: [SoftReference, 0 refs, 0,0000100 secs] (to-space exhausted), 0,0030000 secs]\n"
       "   [Parallel Time: 2,5 ms, GC Workers: 2]\n"
       "      [GC Worker Start (ms): Min: 1,0, Avg: 1,0, Max: 1,0, Diff: 0,0]\n"
       "   [Eden: 4096,0K(4096,0K)->0,0B(4096,0K) Survivors: 0,0B->1024,0K Heap: 9,5M(32,0M)->6,5M(32,0M)]\n"
       "2,000: [GC cleanup 7M->5M(32M), 0,0010000 secs]\n"
       "3,000: [GC pause (young) 9M->"});
  EXPECT_THAT(list_logged_causes(report),
              ElementsAre("mixed/G1 Evacuation Pause 1 3000", "concurrent_phase/Cleanup 1 1000"));
  EXPECT_EQ(report.peak_after_gc_bytes(), 13 << 19);
  EXPECT_EQ(report.evacuation_failures(), 1);
  EXPECT_EQ(report.phases(0).name(), "Parallel Time");
  EXPECT_THAT(report.log().notes(), ElementsAre(HasSubstr("line 8 is incomplete")));
}

TEST(GcLogReader, ReadsLogsWithoutDetailsOrTimestamps) {
  const v1::GcReport report = analyze_log_files(
      {"[GC 9K->2K(20K), 0.0010000 secs]\n[GC-- 9K->9K(20K), 0.0010000 secs]\n[ParNew 9K->2K(20K), 0.0010000 secs]\n"
       "[GC 8K(20K), 0.0040000 secs]\n[Full GC (System)[Unloading class a.B1]\n 9K->1K(20K), 0.0050000 secs]\n"});
  EXPECT_THAT(list_logged_causes(report),
              ElementsAre("full/System.gc() 1 5000", "concurrent_phase/ 1 4000", "young/ 3 3000"));
  EXPECT_FALSE(report.has_allocation_bytes_per_second());
  EXPECT_THAT(report.log().notes(), ElementsAre(HasSubstr("no timestamps")));
}

TEST(GcLogReader, ReadsShenandoahOnJdk8) {
  const v1::GcReport report = analyze_log_files(
      {"1.000: [Pause Init Mark, 1.000 ms]\n1.001: [Concurrent marking 80M->90M(128M), 20.000 ms]\n"
       "1.021: [Pause Final MarkTotal Garbage: 50M\n 90M->90M(128M), 2.000 ms]\n"
       "1.030: [Pause Final Update Refs, 3.000 ms]\n1.033: [Concurrent cleanup 95M->40M(128M), 0.100 ms]\n"});
  EXPECT_THAT(list_logged_causes(report),
              UnorderedElementsAre("concurrent_phase/Init Mark 1 1000", "concurrent_phase/Final Mark 1 2000",
                                   "concurrent_phase/Final Update Refs 1 3000"));
  EXPECT_EQ(report.concurrent_cycles(), 1);
  EXPECT_EQ(report.live_set().last_bytes(), 40 << 20);
}

TEST(GcLogReader, ReadsGenerationalZgc) {
  const v1::GcReport report =
      analyze_log_files({"[1.000s][info][gc] GC(4) Major Collection (Proactive)\n"
                         "[1.001s][info][gc] GC(5) Minor Collection (Allocation Rate)\n"
                         "[1.002s][info][gc,phases] GC(5) y: Pause Mark Start 0.020ms\n"
                         "[1.003s][info][gc,phases] GC(4) O: Pause Mark End 0.010ms\n"
                         "[1.004s][debug][gc,phases] GC(4) O: Pause Roots (ZWorker#0) 0.005ms\n"
                         "[1.005s][info][gc] Allocation Stall (pool (1)) 7.000ms\n"
                         "[1.100s][info][gc] GC(4) Major Collection (Proactive) 60M(94%)->20M(31%) 0.100s\n"});
  EXPECT_THAT(list_logged_causes(report),
              ElementsAre("concurrent_phase/Allocation Rate 1 20", "concurrent_phase/Proactive 1 10"));
  EXPECT_EQ(report.live_set().last_bytes(), 20 << 20);
  EXPECT_EQ(report.allocation_stalls().total_nanos(), to_nanos(7ms));
  EXPECT_THAT(list_advice_ids(report), ElementsAre("concurrent_mode_failure"));
}

}  // namespace
}  // namespace jvmwatch::gc_logs
