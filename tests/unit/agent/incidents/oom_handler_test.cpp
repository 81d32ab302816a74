#include "agent/incidents/oom_handler.h"

#include <filesystem>

#include "agent/incidents/run_directory_sink.h"
#include "storage/run_layout.h"
#include "tests/unit/agent/incidents/pipeline_fixture.h"

namespace jvmwatch {
namespace {

using testing::Contains;
using testing::HasSubstr;

Incident make_failure(const char* method = "allocate") {
  Incident incident{.trigger = v1::TRIGGER_EXHAUSTION, .heap_used_bytes = kGiB};
  v1::Failure& failure = incident.failure.emplace();
  failure.set_description("Java heap space");
  failure.set_thread("worker-1");
  v1::StackFrame& frame = *failure.add_frames();
  frame.set_class_name("com.acme.Cache");
  frame.set_method(method);
  return incident;
}

class OomHandlerTest : public PipelineFixture {
 protected:
  void report_failure(const char* method) {
    handler.on_failure(make_failure(method));
    handler.wait_for_pending_reports(get_test_deadline());
  }

  OomHandler handler{pipeline, kGiB, 30s};
  OomHandler non_blocking_handler{pipeline, kGiB, 0s};
};

TEST_F(OomHandlerTest, FailureIsSavedBeforeExit) {
  std::string output_directory = testing::TempDir() + "incidents-XXXXXX";
  ASSERT_NE(mkdtemp(output_directory.data()), nullptr);
  Recorder recorder(output_directory, 64 * kMiB, format_run_directory_name(UnixClock::now(), 1),
                    [](const Result<>&) {});
  std::jthread disk_thread([&] { recorder.run(); });
  pipeline.emplace_sink<RunDirectorySink>(&recorder);
  start_worker();

  std::jthread([&] { handler.on_failure(make_failure()); }).join();
  handler.wait_for_pending_reports(get_test_deadline());
  recorder.stop();
  disk_thread.join();

  v1::Report report;
  ASSERT_TRUE(report.ParseFromString(read_file(recorder.get_run_directory_path() + "/report-0001.pb")));
  EXPECT_EQ(report.failure().thread(), "worker-1");
  EXPECT_TRUE(report.has_heap());
  std::filesystem::remove_all(output_directory);
}

TEST_F(OomHandlerTest, ConcurrentFailuresProduceOneReport) {
  start_worker();
  {
    std::vector<std::jthread> threads(16);
    for (auto& thread : threads) thread = std::jthread([&] { handler.on_failure(make_failure()); });
  }
  handler.wait_for_pending_reports(get_test_deadline());
  EXPECT_EQ(sink.reports.size(), 1U);
}

TEST_F(OomHandlerTest, FailingThreadAndExitDoNotWaitBeyondTheirDeadlines) {
  block_snapshots();
  start_worker();
  non_blocking_handler.on_failure(make_failure());
  ASSERT_TRUE(snapshot_started.wait_until_open());
  non_blocking_handler.wait_for_pending_reports(MonotonicClock::now() + 10ms);
  EXPECT_EQ(sink.flush_count, 1);
  snapshot_released.open();
}

TEST_F(OomHandlerTest, LateSnapshotOfRecoveredHeapIsDiscarded) {
  sources.reachable_bytes = kMiB;
  start_worker();
  non_blocking_handler.on_failure(make_failure());
  non_blocking_handler.wait_for_pending_reports(get_test_deadline());
  EXPECT_FALSE(sink.reports.at(0).has_heap());
  EXPECT_THAT(sink.reports.at(0).notes(), Contains(HasSubstr("the heap had shrunk")));
}

TEST_F(OomHandlerTest, SkippedSnapshotIsTakenAtExit) {
  sources.requires_exit = true;
  start_worker();
  report_failure("allocate");
  EXPECT_EQ(sources.snapshot_count, 2);
  EXPECT_TRUE(sink.reports.at(0).has_heap());
}

TEST_F(OomHandlerTest, RepeatedFailureIsRateLimitedUnlessNewAfterRecovery) {
  start_worker();
  report_failure("allocate");
  report_failure("load");
  EXPECT_EQ(sink.reports.size(), 1U);
  handler.record_heap_recovery();
  report_failure("load");
  EXPECT_EQ(sink.reports.size(), 2U);
}

TEST_F(OomHandlerTest, WithoutWorkerReportsOnExitingThread) {
  ReportPipeline inline_pipeline(sources, sources, {0s, 0s});
  const FakeSink& inline_sink = inline_pipeline.emplace_sink<FakeSink>();
  OomHandler inline_handler(inline_pipeline, kGiB, 0s);
  inline_handler.on_failure(make_failure());
  inline_handler.wait_for_pending_reports(get_test_deadline());
  EXPECT_EQ(sources.thread_id, std::this_thread::get_id());
  EXPECT_EQ(inline_sink.reports.size(), 1U);
}

}  // namespace
}  // namespace jvmwatch
