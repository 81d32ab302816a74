#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/time.h"
#include "base/units.h"
#include "exporters/recording/recorder.h"
#include "storage/disk_budget.h"
#include "storage/run_layout.h"
#include "storage/segment_reader.h"
#include "storage/state_file.h"

namespace jvmwatch {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

v1::Event make_event(int64_t number) {
  v1::Event event;
  event.set_uptime_nanos(number);
  event.mutable_class_load()->set_name(std::string(number % 200, 'x'));
  return event;
}

class RecordingTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(output_directory.data()), nullptr); }
  void TearDown() override { fs::remove_all(output_directory); }

  // Appends events 1 to `count` while the disk thread writes them.
  void record_events(int count, uint64_t max_disk_bytes) const {
    Recorder recorder(output_directory, max_disk_bytes, format_run_directory_name(UnixClock::now(), 1),
                      [](const Result<>& result) { FAIL() << result.error_or("recovered"); });
    std::thread disk_thread([&] { recorder.run(); });
    recorder.set_run({});
    for (int i = 1; i <= count; ++i) {
      recorder.append_event(make_event(i));
      if (i % 97 == 0) recorder.flush();
    }
    EXPECT_TRUE(recorder.flush_and_wait(MonotonicClock::now() + 60s));
    recorder.stop();
    disk_thread.join();
  }

  std::vector<std::string> list_files() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(output_directory)) {
      if (entry.is_regular_file()) names.push_back(entry.path().string().substr(entry.path().string().rfind("Z-") + 2));
    }
    std::ranges::sort(names);
    return names;
  }

  std::string output_directory = testing::TempDir() + "recording-XXXXXX";
};

TEST_F(RecordingTest, KeepsNewestEventsWithoutGapsWithinBudget) {
  record_events(5000, 128 * kKiB);
  std::vector<int64_t> numbers;
  read_recording(output_directory, [&](const v1::Event& event) { numbers.push_back(event.uptime_nanos()); });
  EXPECT_EQ(numbers.back(), 5000);
  EXPECT_EQ(numbers.back() - numbers.front() + 1, std::ssize(numbers));
  uint64_t bytes = 0;
  for (const std::string& segment : list_matching_paths(resolve_run_directory(output_directory), is_segment_name))
    bytes += fs::file_size(segment);
  EXPECT_LE(bytes, 128 * kKiB);
  EXPECT_GE(bytes, 64 * kKiB);
}

TEST_F(RecordingTest, TruncatedSegmentYieldsCompleteEvents) {
  record_events(30, kMiB);
  const std::string bytes =
      read_file(list_matching_paths(resolve_run_directory(output_directory), is_segment_name).at(0));
  int64_t previous_count = 0;
  for (size_t size = 0; size <= bytes.size(); ++size) {
    int64_t count = 0;
    RecordingSummary summary;
    read_segment(
        bytes.substr(0, size), [&](const v1::Event& event) { EXPECT_EQ(event.uptime_nanos(), ++count); }, summary);
    EXPECT_THAT(summary.warnings, testing::IsEmpty());
    EXPECT_LE(count - std::exchange(previous_count, count), 1);
  }
  EXPECT_EQ(previous_count, 30);
}

TEST_F(RecordingTest, RejectsNewerFormatAndReportsCorruption) {
  RecordingSummary summary;
  const auto ignore_event = [](const v1::Event&) {};
  EXPECT_THAT([&] { read_segment("\x08\x02", ignore_event, summary); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("needs a newer jvmwatch")));
  read_segment("\x08\x01\x1a\x02\xff\xff", ignore_event, summary);
  EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("corrupt at byte 2")));
}

TEST_F(RecordingTest, DropsEventsAboveBufferLimitWhenWritesStall) {
  Recorder recorder(output_directory, kMiB, format_run_directory_name({}, 1), [](const Result<>&) {});
  v1::Event large_event;
  large_event.mutable_class_load()->set_name(std::string(kMiB, 'x'));
  for (int i = 0; i < 20; ++i) recorder.append_event(large_event);
  EXPECT_EQ(recorder.get_dropped_count(), 13);
  EXPECT_FALSE(recorder.flush_and_wait(MonotonicClock::now()));
}

TEST_F(RecordingTest, DiskBudgetRemovesFinishedSegmentsFirstAndReportsLast) {
  const std::string bytes(96 * kKiB, 'x');
  for (const int pid : {1, 2}) {
    const RunDirectory finished_run(output_directory, format_run_directory_name(from_nanos<UnixTime>(pid), pid), false);
    for (const char* name : {"events-1.pb", "report-1.pb"}) finished_run.replace_file(name, bytes);
    v1::Report state;
    state.set_ending(v1::ENDING_ORDERLY);
    finished_run.replace_file(kStateFileName, bytes.substr(kKiB) + serialize_state(state));
  }
  const RunDirectory active_run(output_directory, format_run_directory_name({}, 3), false);
  for (const char* name : {"events-1.pb", "events-2.pb", "notes.txt"}) active_run.replace_file(name, bytes);

  enforce_disk_budget(active_run.get_output_directory(), 700 * kKiB);
  EXPECT_THAT(list_files(), ElementsAre("1/report-1.pb", "2/events-1.pb", "2/report-1.pb", "2/state.pb",
                                        "3/events-1.pb", "3/events-2.pb", "3/notes.txt"));
  enforce_disk_budget(active_run.get_output_directory(), 256 * kKiB);
  EXPECT_THAT(list_files(), ElementsAre("2/report-1.pb", "3/events-2.pb", "3/notes.txt"));
  EXPECT_FALSE(fs::exists(output_directory + "/" + format_run_directory_name(from_nanos<UnixTime>(1), 1)));
}

TEST_F(RecordingTest, DiskBudgetRanksStateOfKilledRunAsReport) {
  const std::string bytes(96 * kKiB, 'x');
  RunDirectory(output_directory, format_run_directory_name({}, 1), false).replace_file(kStateFileName, bytes);
  const RunDirectory active_run(output_directory, format_run_directory_name({}, 2), false);
  for (const char* name : {"events-1.pb", "events-2.pb"}) active_run.replace_file(name, bytes);
  enforce_disk_budget(active_run.get_output_directory(), 256 * kKiB);
  EXPECT_THAT(list_files(), ElementsAre("1/state.pb", "2/events-2.pb"));
  EXPECT_FALSE(remove_oldest_segments(active_run.get_output_directory(), 1));
}

TEST_F(RecordingTest, RetriesFailedReportAndKeepsWritingEvents) {
  Recorder recorder(output_directory, kMiB, format_run_directory_name({}, 1), [](const Result<>&) {});
  const std::string report_path = recorder.get_run_directory_path() + "/report-0001.pb";
  fs::create_directories(report_path);  // Makes the rename fail
  std::thread disk_thread([&] { recorder.run(); });
  recorder.set_run({});
  recorder.save_file("report-0001.pb", "report");
  recorder.append_event(make_event(1));
  EXPECT_FALSE(recorder.flush_and_wait(MonotonicClock::now() + 60s));
  EXPECT_EQ(recorder.get_dropped_count(), 0);
  fs::remove(report_path);
  EXPECT_TRUE(recorder.flush_and_wait(MonotonicClock::now() + 60s));
  EXPECT_EQ(try_read_file(report_path), "report");
  recorder.stop();
  disk_thread.join();
}

TEST_F(RecordingTest, WritesDraftAndReportAtDescriptorLimit) {
  const std::string name = format_run_directory_name({}, 1);
  const RunDirectory directory(output_directory, name, false);
  if (!FileDescriptor(open(output_directory.c_str(), O_TMPFILE | O_WRONLY, 0600))) GTEST_SKIP() << "no O_TMPFILE";
  rlimit original_limit{};
  getrlimit(RLIMIT_NOFILE, &original_limit);
  const rlimit zero_limit{0, original_limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &zero_limit);
  EXPECT_NO_THROW(directory.replace_file(kStateFileName, "state"));
  EXPECT_THROW(directory.replace_file(kStateFileName, "state"), std::system_error);
  EXPECT_NO_THROW(directory.replace_file("report-0001.pb", "draft"));
  EXPECT_NO_THROW(directory.replace_file("report-0001.pb", "report"));
  setrlimit(RLIMIT_NOFILE, &original_limit);
  EXPECT_EQ(try_read_file(output_directory + "/" + name + "/report-0001.pb"), "report");
}

TEST(RunLayout, RunDirectoryNameHasUtcTimeInMicroseconds) {
  const std::string name = format_run_directory_name(from_nanos<UnixTime>(1'798'897'500'000'456'789), 4242);
  EXPECT_EQ(name, "run-20270102T134500.000456Z-4242");
  EXPECT_TRUE(is_run_directory_name(name));
}

}  // namespace
}  // namespace jvmwatch
