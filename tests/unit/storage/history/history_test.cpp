#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <format>
#include <numbers>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/units.h"
#include "cli/commands/recording_gc_report.h"
#include "exporters/recording/recorder.h"
#include "exporters/text/gc_text.h"
#include "storage/disk_budget.h"
#include "storage/history/run_reader.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr UnixTime kRunStartTime = UnixTime(std::chrono::sys_days(std::chrono::year(2027) / 1 / 1));
constexpr Duration kStepDuration = 5min, kOneDay = 24h;
constexpr int64_t kInitialLiveBytes = 100 * kMiB, kDailyLeakBytes = 10 * kMiB, kAllocationPerSecond = 100 * kMiB;

// Feeds a Recorder with the events of a JVM on a simulated clock. Its live set has a daily cycle, and may leak.
class SimulatedRun {
 public:
  SimulatedRun(const std::string& output_directory, uint64_t max_disk_bytes)
      : recorder_(output_directory, max_disk_bytes, format_run_directory_name(kRunStartTime, 1),
                  [](const Result<>& result) { FAIL() << result.error_or("recovered"); }),
        padding_(max_disk_bytes / 5000, 'x') {
    v1::Run run;
    run.set_pid(1);
    run.set_collector(v1::COLLECTOR_SERIAL);
    run.set_max_heap_bytes(kGiB);
    recorder_.set_run(run);
    flush_events();  // The first flush must not race the events, so that the intervals are reproducible
  }

  // Writes no VmExit, like a JVM that is killed.
  ~SimulatedRun() {
    flush_events();
    recorder_.stop();
    disk_thread_.join();
  }

  void run_for(Duration duration) {
    for (const Duration end = uptime_ + duration; uptime_ < end; uptime_ += kStepDuration) {
      add_step();
      if (uptime_ % 30min == 0ns) flush_events();
    }
    flush_events();
  }

  int64_t daily_leak_bytes = kDailyLeakBytes;
  Duration clock_offset{};
  std::vector<std::pair<Duration, Duration>> pauses;  // Start and duration

 private:
  void flush_events() { EXPECT_TRUE(recorder_.flush_and_wait(MonotonicClock::now() + 10min)); }

  void append_event(v1::Event event, Duration uptime) {
    event.set_uptime_nanos(to_nanos(uptime));
    event.set_time_unix_nanos(to_nanos(kRunStartTime + uptime + clock_offset));
    recorder_.append_event(event);
  }

  void add_pause(v1::PauseKind kind, Duration start, Duration duration, int64_t live_bytes) {
    v1::Event event;
    v1::GcPause& pause = *event.mutable_gc_pause();
    pause.set_kind(kind);
    pause.set_cause(kind == v1::PAUSE_KIND_FULL ? "Ergonomics" : "Allocation Failure");
    pause.set_duration_nanos(to_nanos(duration));
    v1::PoolChange& pool = *pause.add_pools();
    pool.set_role(v1::POOL_ROLE_OLD);
    pool.set_before_bytes(live_bytes + 200 * kMiB);
    pool.set_after_bytes(live_bytes);
    append_event(event, start);
    pauses.emplace_back(start, duration);
  }

  void add_step() {
    const double days = Seconds(uptime_) / kOneDay;
    const auto live_bytes = static_cast<int64_t>(kInitialLiveBytes + days * daily_leak_bytes +
                                                 10 * kMiB * (1 - std::cos(2 * std::numbers::pi * days)));
    v1::Event event;
    event.mutable_class_load()->set_name(padding_);
    append_event(event, uptime_ + 1ms);
    v1::Sample& sample = *event.mutable_sample();
    sample.mutable_heap()->set_used(live_bytes + 50 * kMiB);
    sample.set_live_set_bytes(live_bytes);
    sample.set_allocated_bytes(kAllocationPerSecond * ((uptime_ + 4min) / 1s));
    sample.mutable_threads()->set_live(20 + uptime_ / kOneDay);
    add_pause(v1::PAUSE_KIND_YOUNG, uptime_ + 1min, 1ms + pauses.size() % 97 * 1ms, live_bytes);
    append_event(event, uptime_ + 4min);
    // It starts before the sample, but is reported after it.
    const bool is_full = uptime_ % 1h == 0ns;
    add_pause(is_full ? v1::PAUSE_KIND_FULL : v1::PAUSE_KIND_YOUNG, uptime_ + 4min - 1ms, uptime_ == 48h ? 7s : 100ms,
              live_bytes);
  }

  Recorder recorder_;
  std::thread disk_thread_{[this] { recorder_.run(); }};
  std::string padding_;
  Duration uptime_{};
};

class RunHistoryTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(output_directory.data()), nullptr); }
  void TearDown() override { fs::remove_all(output_directory); }

  uint64_t measure_disk_bytes() const {
    uint64_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(output_directory)) {
      bytes += entry.is_regular_file() ? entry.file_size() : 0;
    }
    return bytes;
  }

  std::string get_history_path() const { return resolve_run_directory(output_directory) + '/' + kHistoryFileName; }

  std::string output_directory = testing::TempDir() + "history-XXXXXX";
};

// The report must count exactly the pauses of the period that it states.
void expect_exact_totals(const v1::GcReport& report, const SimulatedRun& run) {
  int64_t count = 0;
  Duration total{}, max{};
  for (const auto& [start, duration] : run.pauses) {
    const int64_t end_nanos = to_nanos(start + duration);
    if (end_nanos <= report.start_uptime_nanos() || end_nanos > report.end_uptime_nanos()) continue;
    ++count;
    total += duration;
    max = std::max(max, duration);
  }
  EXPECT_GT(count, 0);
  EXPECT_EQ(report.pauses().count(), count);
  EXPECT_EQ(report.pauses().total_nanos(), to_nanos(total));
  EXPECT_EQ(report.pauses().max_nanos(), to_nanos(max));
}

Duration get_report_duration(const v1::GcReport& report) {
  return from_nanos(report.end_uptime_nanos() - report.start_uptime_nanos());
}

std::vector<std::string> list_advice_ids(const v1::GcReport& report) {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : report.advice()) ids.push_back(finding.id());
  return ids;
}

struct BudgetCase {
  uint64_t max_disk_bytes;
  Duration max_interval;
};

class RunHistoryBudgetTest : public RunHistoryTest, public testing::WithParamInterface<BudgetCase> {};

TEST_P(RunHistoryBudgetTest, KeepsThirtyDaysWithExactTotals) {
  SimulatedRun run(output_directory, GetParam().max_disk_bytes);
  for (int day = 0; day < 31; ++day) {
    run.run_for(kOneDay);
    ASSERT_LE(measure_disk_bytes(), GetParam().max_disk_bytes) << day;
  }
  const v1::GcReport report = analyze_recording(output_directory, {});
  expect_exact_totals(report, run);
  EXPECT_EQ(report.pauses().count(), std::ssize(run.pauses));
  EXPECT_EQ(report.start_unix_nanos(), to_nanos(kRunStartTime + 1ms));
  EXPECT_GT(report.pauses().downsampled_count(), 0);
  EXPECT_LT(report.pauses().downsampled_count(), report.pauses().count());
  EXPECT_LE(from_nanos(report.history().max_interval_nanos()), GetParam().max_interval);
  EXPECT_NEAR(report.allocation_bytes_per_second(), kAllocationPerSecond, 0.001 * kAllocationPerSecond);
  EXPECT_NEAR(report.live_set().bytes_per_second() * to_seconds(kOneDay), kDailyLeakBytes, 0.1 * kDailyLeakBytes);
  EXPECT_EQ(report.timeline(0).live_set_bytes(), kInitialLiveBytes);
  EXPECT_TRUE(std::ranges::is_sorted(report.timeline(), {}, &v1::TimelinePoint::uptime_nanos));
  const auto& usage = report.history().usage();
  const auto threads = std::ranges::find(usage, v1::RESOURCE_THREADS, &v1::UsageSeries::resource);
  ASSERT_NE(threads, usage.end());
  EXPECT_EQ(threads->points(0).min(), 20);
  EXPECT_EQ(threads->max(), 50);
}

INSTANTIATE_TEST_SUITE_P(Budgets, RunHistoryBudgetTest,
                         testing::Values(BudgetCase{64 * kKiB, 4 * kOneDay}, BudgetCase{kMiB, 6h},
                                         BudgetCase{64 * kMiB, 1h}));

TEST_F(RunHistoryTest, ReportsSlowLeakButNotDailyCycle) {
  for (const int64_t daily_leak_bytes : {kDailyLeakBytes, int64_t{0}}) {
    const std::string directory = output_directory + '/' + std::to_string(daily_leak_bytes);
    SimulatedRun run(directory, 512 * kKiB);
    run.daily_leak_bytes = daily_leak_bytes;
    run.run_for(14 * kOneDay);
    const std::vector<std::string> ids = list_advice_ids(analyze_recording(directory, {}));
    EXPECT_EQ(std::ranges::contains(ids, "live_set_growth"), daily_leak_bytes > 0);
  }
}

TEST_F(RunHistoryTest, SelectsRangesOfHistoryAndEvents) {
  SimulatedRun run(output_directory, 256 * kKiB);
  run.run_for(10 * kOneDay);

  const v1::GcReport old = analyze_recording(output_directory, {kRunStartTime + kOneDay, kRunStartTime + 3 * kOneDay});
  expect_exact_totals(old, run);
  EXPECT_LE(old.start_unix_nanos(), to_nanos(kRunStartTime + kOneDay));
  EXPECT_GE(old.end_unix_nanos(), to_nanos(kRunStartTime + 3 * kOneDay));
  EXPECT_LE(get_report_duration(old), 2 * kOneDay + 2 * from_nanos(old.history().max_interval_nanos()));
  EXPECT_EQ(old.pauses().p50_nanos(), 0);
  EXPECT_THAT(format_gc_report(old, {}), testing::ContainsRegex("all +[0-9,]+ .* - +- +- +7.0 s"));

  const v1::GcReport mixed = analyze_recording(output_directory, {5 * kOneDay, Duration(122min)});
  expect_exact_totals(mixed, run);
  EXPECT_GT(mixed.pauses().p50_nanos(), 0);

  const v1::GcReport recent = analyze_recording(output_directory, {.since = Duration(1h + 1min)});
  expect_exact_totals(recent, run);
  EXPECT_EQ(recent.pauses().count(), 25);
  EXPECT_FALSE(recent.has_history());

  EXPECT_THAT([&] { analyze_recording(output_directory, {.until = kRunStartTime}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("it covers 2027-01-01 00:00:00 UTC to 2027-01-10")));
}

TEST_F(RunHistoryTest, AnalyzesOneContiguousPeriodAfterClockStep) {
  SimulatedRun run(output_directory, kMiB);
  run.run_for(4h);
  run.clock_offset = -3h;
  run.run_for(4h);
  // The clock showed 02:00 to 03:00 at uptimes of 2 h and 5 h.
  const TimeRange range{kRunStartTime + 2h, kRunStartTime + 3h};
  int sample_count = 0;
  RunReader(output_directory).read_range([&](const v1::Event& event) { sample_count += event.has_sample(); }, range);
  EXPECT_EQ(sample_count, 24);
  const v1::GcReport report = analyze_recording(output_directory, range);
  expect_exact_totals(report, run);
  EXPECT_EQ(report.pauses().count(), 96);
  EXPECT_THAT(format_gc_report(report, {}), testing::ContainsRegex("set\\s+back\\s+by\\s+3\\s+h"));
  EXPECT_EQ(analyze_recording(output_directory, {.since = Duration(6h)}).pauses().count(), 144);
}

TEST_F(RunHistoryTest, SkipsSegmentsOutsideRange) {
  SimulatedRun(output_directory, 16 * kMiB).run_for(8 * kOneDay);
  const auto paths = list_matching_paths(resolve_run_directory(output_directory), is_segment_name);
  ASSERT_GE(paths.size(), 7);
  write_file(paths.front(), read_file(paths.front()) + "\xff\xff");
  const auto count_warnings = [&](const TimeRange& range) {
    return RunReader(output_directory).read_range([](const v1::Event&) {}, range).summary.warnings.size();
  };
  EXPECT_EQ(count_warnings({}), 1);
  EXPECT_EQ(count_warnings({.since = kOneDay}), 0);
  EXPECT_EQ(count_warnings({.since = kRunStartTime + 7 * kOneDay}), 0);
  EXPECT_EQ(count_warnings({.until = kRunStartTime + 1h}), 1);
}

TEST_F(RunHistoryTest, TruncatedHistoryLosesNoPauseThatSegmentsHave) {
  SimulatedRun run(output_directory, 128 * kKiB);
  run.run_for(3 * kOneDay);
  fs::resize_file(get_history_path(), fs::file_size(get_history_path()) - 3);
  const v1::GcReport report = analyze_recording(output_directory, {});
  EXPECT_TRUE(report.has_history());
  EXPECT_EQ(report.pauses().count(), std::ssize(run.pauses));
}

TEST_F(RunHistoryTest, FailedWriteIsMergedWithNextInterval) {
  SimulatedRun run(output_directory, 64 * kKiB);
  const std::string path =
      std::format("{}/{}/{}", output_directory, format_run_directory_name(kRunStartTime, 1), kHistoryFileName);
  fs::create_directories(path);  // Makes opening it fail
  run.run_for(2 * kOneDay);
  fs::remove(path);
  run.run_for(1h);
  EXPECT_EQ(analyze_recording(output_directory, {}).pauses().count(), std::ssize(run.pauses));
}

TEST_F(RunHistoryTest, HistoriesOfFinishedRunsOutlastEventsWithinQuarterOfBudget) {
  const auto get_path = [&](int pid, const char* name) {
    return std::format("{}/{}/{}", output_directory, format_run_directory_name(kRunStartTime, pid), name);
  };
  for (const int pid : {1, 2, 3}) {
    const RunDirectory finished_run(output_directory, format_run_directory_name(kRunStartTime, pid), false);
    for (const char* name : {kHistoryFileName, "events-1.pb"})
      finished_run.replace_file(name, std::string(96 * kKiB, 'x'));
  }
  const RunDirectory active_run(output_directory, format_run_directory_name(kRunStartTime, 4), false);
  for (const char* name : {kHistoryFileName, "events-1.pb", "events-2.pb", "events-3.pb"}) {
    active_run.replace_file(name, std::string(200 * kKiB, 'x'));
  }
  enforce_disk_budget(active_run.get_output_directory(), kMiB);
  EXPECT_FALSE(fs::exists(get_path(1, kHistoryFileName)));
  for (const int pid : {2, 3, 4}) {
    EXPECT_TRUE(fs::exists(get_path(pid, kHistoryFileName))) << pid;
    EXPECT_FALSE(fs::exists(get_path(pid, "events-1.pb"))) << pid;
  }
}

}  // namespace
}  // namespace jvmwatch
