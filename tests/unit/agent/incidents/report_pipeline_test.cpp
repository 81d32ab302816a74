#include "agent/incidents/metrics_sink.h"
#include "agent/runtime/feature_registry.h"
#include "tests/unit/agent/incidents/pipeline_fixture.h"

namespace jvmwatch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class ReportPipelineTest : public PipelineFixture {
 protected:
  void TearDown() override { get_feature_registry().mark_recovered(Feature::kReports); }

  Result<v1::Report> run_incident(Incident incident) {
    const auto ticket = pipeline.submit_incident(std::move(incident));
    if (!pipeline.wait_for_report(*ticket, get_test_deadline())) throw_error("timed out waiting for the report");
    return ticket->get_outcome().report;
  }
};

TEST(IncidentQueue, PopsByTriggerPriorityThenArrival) {
  IncidentQueue queue;
  int64_t index = 0;
  for (const v1::Trigger trigger : {v1::TRIGGER_PERIODIC, v1::TRIGGER_EXHAUSTION, v1::TRIGGER_EARLY_WARNING,
                                    v1::TRIGGER_REQUEST, v1::TRIGGER_THRASHING, v1::TRIGGER_EXHAUSTION}) {
    queue.push({.trigger = trigger, .heap_used_bytes = index++});
  }
  std::vector<int64_t> indexes;
  while (const auto entry = queue.pop({}, [] { return false; })) {
    indexes.push_back(entry->incident.heap_used_bytes);
    EXPECT_FALSE(queue.pop({}, [] { return false; })) << "popped while an incident is in progress";
    queue.finish_incident();
  }
  EXPECT_THAT(indexes, ElementsAre(1, 5, 4, 3, 2, 0));
}

TEST(IncidentQueue, OverflowRejectsOnlyTheSameTrigger) {
  IncidentQueue queue;
  for (size_t i = 0; i < IncidentQueue::kMaxIncidentsPerTrigger; ++i) {
    EXPECT_FALSE(queue.push({.trigger = v1::TRIGGER_REQUEST})->is_complete());
  }
  const auto rejected = queue.push({.trigger = v1::TRIGGER_REQUEST});
  ASSERT_TRUE(rejected->is_complete());
  EXPECT_FALSE(rejected->get_outcome().report);
  EXPECT_FALSE(queue.push({.trigger = v1::TRIGGER_EXHAUSTION})->is_complete());
}

TEST_F(ReportPipelineTest, FailureDeliversDraftBeforeSnapshotAndReportAfter) {
  sources.on_snapshot = [&] { EXPECT_EQ(sink.drafts.size(), 1U); };
  start_worker();
  ASSERT_TRUE(run_incident({.trigger = v1::TRIGGER_EXHAUSTION}));
  EXPECT_FALSE(sink.drafts.at(0).has_heap());
  EXPECT_TRUE(sink.reports.at(0).has_heap());
  EXPECT_EQ(sources.thread_id, worker.get_id());
}

TEST_F(ReportPipelineTest, SkipsSnapshotForPeriodicThreadAndNativeIncidents) {
  start_worker();
  EXPECT_TRUE(run_incident({.trigger = v1::TRIGGER_EXHAUSTION, .resource = v1::RESOURCE_THREADS}));
  EXPECT_TRUE(run_incident({.trigger = v1::TRIGGER_PERIODIC}));
  EXPECT_TRUE(run_incident({.trigger = v1::TRIGGER_EXHAUSTION, .resource = v1::RESOURCE_NATIVE}));
  EXPECT_EQ(sources.snapshot_count, 0);
  EXPECT_THAT(sink.failure_numbers, ElementsAre(1, 0, 2));
}

TEST_F(ReportPipelineTest, SnapshotErrorBecomesNote) {
  sources.on_snapshot = [] { throw_error("fork failed"); };
  start_worker();
  ASSERT_TRUE(run_incident({.trigger = v1::TRIGGER_EXHAUSTION}));
  EXPECT_THAT(sink.reports.at(0).notes(), Contains("The holders are missing: fork failed."));
}

TEST_F(ReportPipelineTest, EvidenceErrorCompletesTicketAndWorkerContinues) {
  sources.on_evidence = [call_count = 0] mutable {
    if (++call_count == 1) throw_error("no evidence");
  };
  start_worker();
  EXPECT_EQ(run_incident({.trigger = v1::TRIGGER_REQUEST}).error_or(""), "no evidence");
  EXPECT_TRUE(run_incident({.trigger = v1::TRIGGER_REQUEST}));
}

TEST_F(ReportPipelineTest, SinkErrorDoesNotAffectLaterSinks) {
  struct FailingSink final : ReportSink {
    void write_report(ReportDelivery& /*delivery*/) override { throw_error("sink failed"); }
  };
  pipeline.emplace_sink<FailingSink>();
  const FakeSink& last_sink = pipeline.emplace_sink<FakeSink>();
  start_worker();
  EXPECT_TRUE(run_incident({.trigger = v1::TRIGGER_EXHAUSTION}));
  EXPECT_EQ(last_sink.reports.size(), 1U);
  EXPECT_TRUE(get_feature_registry().is_disabled(Feature::kReports));
}

TEST_F(ReportPipelineTest, FailureSuppressesQueuedAlarmsButRunsTheirCallbacks) {
  Latch completed;
  const auto warning = pipeline.submit_incident({.trigger = v1::TRIGGER_EARLY_WARNING});
  pipeline.submit_incident({.trigger = v1::TRIGGER_THRASHING, .on_complete = [&] { completed.open(); }});
  pipeline.submit_incident({.trigger = v1::TRIGGER_EXHAUSTION});
  start_worker();
  ASSERT_TRUE(warning->wait_until(get_test_deadline()));
  EXPECT_TRUE(completed.wait_until_open());
  EXPECT_THAT(warning->get_outcome().report.error_or(""), HasSubstr("suppressed"));
  ASSERT_EQ(sink.reports.size(), 1U);
  EXPECT_EQ(sink.reports[0].trigger(), v1::TRIGGER_EXHAUSTION);
}

TEST_F(ReportPipelineTest, MetricsCountOnlyConfirmedWarningsAndFailures) {
  const MetricsSink& metrics = pipeline.emplace_sink<MetricsSink>();
  start_worker();
  for (const bool is_confirmed : {false, true}) {
    EXPECT_TRUE(run_incident(
        {.trigger = v1::TRIGGER_EARLY_WARNING, .should_publish = [=](const v1::Report&) { return is_confirmed; }}));
  }
  for (const v1::Trigger trigger : {v1::TRIGGER_PERIODIC, v1::TRIGGER_REQUEST, v1::TRIGGER_EXHAUSTION}) {
    EXPECT_TRUE(run_incident({.trigger = trigger}));
  }
  v1::TriageMeasures measures;
  metrics.add_measures(measures);
  EXPECT_EQ(measures.reports(), 2);
}

TEST_F(ReportPipelineTest, SubmitReturnsWhileReportIsInProgress) {
  block_snapshots();
  start_worker();
  pipeline.submit_incident({.trigger = v1::TRIGGER_REQUEST});
  ASSERT_TRUE(snapshot_started.wait_until_open());
  const auto ticket = pipeline.submit_incident({.trigger = v1::TRIGGER_PERIODIC});
  EXPECT_FALSE(pipeline.wait_for_report(*ticket, MonotonicClock::now() + 10ms));
  snapshot_released.open();
  EXPECT_TRUE(ticket->wait_until(get_test_deadline()));
}

TEST_F(ReportPipelineTest, FatalIncidentIsReportedWhileAnotherIsInProgress) {
  block_snapshots();
  start_worker();
  const auto request = pipeline.submit_incident({.trigger = v1::TRIGGER_REQUEST});
  ASSERT_TRUE(snapshot_started.wait_until_open());
  FakeSources frozen_source;
  pipeline.report_fatal_incident({.trigger = v1::TRIGGER_EXHAUSTION, .is_fatal = true}, frozen_source);
  EXPECT_FALSE(request->is_complete());
  EXPECT_EQ(sink.drafts.at(0).ending(), v1::ENDING_AFTER_REPORT);
  EXPECT_EQ(sink.reports.at(0).ending(), v1::ENDING_AFTER_REPORT);
  EXPECT_TRUE(sink.reports.at(0).has_heap());
  snapshot_released.open();
  EXPECT_TRUE(request->wait_until(get_test_deadline()));
}

// The parameter is whether a worker runs. Without one, the submitters process the queue.
class ConcurrentSubmittersTest : public testing::TestWithParam<bool> {};

TEST_P(ConcurrentSubmittersTest, EachReceivesItsOwnReport) {
  constexpr int kThreadCount = 8, kIncidentsPerThread = 10;
  FakeSources sources;
  ReportPipeline pipeline(sources, sources, {0s, 0s});
  const FakeSink& sink = pipeline.emplace_sink<FakeSink>();
  const auto submit_incidents = [&](const std::string& thread_name) {
    for (int i = 0; i < kIncidentsPerThread; ++i) {
      Incident incident{i % 2 == 0 ? v1::TRIGGER_EXHAUSTION : v1::TRIGGER_REQUEST, v1::RESOURCE_HEAP, v1::Failure()};
      incident.failure->set_thread(thread_name);
      const auto ticket = pipeline.submit_incident(std::move(incident));
      ASSERT_TRUE(pipeline.wait_for_report(*ticket, get_test_deadline()));
      EXPECT_EQ(ticket->get_outcome().report.value().failure().thread(), thread_name);
    }
  };
  {
    std::jthread worker;
    if (GetParam()) worker = std::jthread([&](const std::stop_token& stop_token) { pipeline.run_worker(stop_token); });
    std::vector<std::jthread> submitters(kThreadCount);
    for (int i = 0; i < kThreadCount; ++i) submitters[i] = std::jthread(submit_incidents, std::to_string(i));
  }
  EXPECT_EQ(std::ssize(sink.reports), kThreadCount * kIncidentsPerThread);
  EXPECT_EQ(std::ranges::max(sink.failure_numbers), kThreadCount * kIncidentsPerThread / 2);
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutWorker, ConcurrentSubmittersTest, testing::Bool());

}  // namespace
}  // namespace jvmwatch
