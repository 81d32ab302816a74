#pragma once

#include <gmock/gmock.h>

#include <thread>

#include "agent/incidents/report_pipeline.h"

namespace jvmwatch {

inline MonotonicTime get_test_deadline() { return MonotonicClock::now() + 30s; }

// A one-shot event with a timed wait.
class Latch {
 public:
  void open() {
    const std::lock_guard lock(mutex_);
    is_open_ = true;
    opened_.notify_all();
  }

  bool wait_until_open() {
    std::unique_lock lock(mutex_);
    return opened_.wait_until(lock, get_test_deadline(), [&] { return is_open_; });
  }

 private:
  std::mutex mutex_;
  ConditionVariable opened_;
  bool is_open_ = false;
};

// The fakes have no locks, so TSan detects a pipeline that calls them from two threads at once.
struct FakeSources final : EvidenceSource, SnapshotSource {
  Evidence collect_evidence(const Incident& incident) override {
    thread_id = std::this_thread::get_id();
    if (on_evidence) on_evidence();
    Evidence evidence;
    evidence.base_report.mutable_run()->set_pid(1);
    evidence.base_report.set_trigger(incident.trigger);
    evidence.base_report.set_resource(incident.resource);
    if (incident.failure) *evidence.base_report.mutable_failure() = *incident.failure;
    evidence.limits[v1::RESOURCE_HEAP].set_value(kGiB);
    evidence.limits[v1::RESOURCE_HEAP].set_used(incident.heap_used_bytes);
    return evidence;
  }

  void add_current_usage(const Incident& /*incident*/, Evidence& /*evidence*/) override {}

  HeapSnapshot take_snapshot(const SnapshotRequest& request, Evidence& /*evidence*/) override {
    ++snapshot_count;
    if (on_snapshot) on_snapshot();
    if (requires_exit && !request.is_exiting) throw_error("skipped");
    request.on_heap_captured();
    HeapSnapshot snapshot;
    snapshot.analysis.set_bytes(reachable_bytes);
    return snapshot;
  }

  std::function<void()> on_evidence, on_snapshot;
  std::thread::id thread_id;
  int snapshot_count = 0;
  int64_t reachable_bytes = kGiB;
  bool requires_exit = false;
};

struct FakeSink final : ReportSink {
  void write_report(ReportDelivery& delivery) override {
    (delivery.is_draft ? drafts : reports).push_back(delivery.report);
    if (!delivery.is_draft) failure_numbers.push_back(delivery.failure_number);
  }
  void flush_draft() override { ++flush_count; }

  std::vector<v1::Report> drafts, reports;
  std::vector<int> failure_numbers;
  std::atomic<int> flush_count = 0;
};

class PipelineFixture : public testing::Test {
 protected:
  void start_worker() {
    worker = std::jthread([this](const std::stop_token& stop_token) { pipeline.run_worker(stop_token); });
  }

  void block_snapshots() {
    sources.on_snapshot = [this] {
      snapshot_started.open();
      EXPECT_TRUE(snapshot_released.wait_until_open());
    };
  }

  FakeSources sources;
  ReportPipeline pipeline{sources, sources, {30s, 30s}};
  FakeSink& sink = pipeline.emplace_sink<FakeSink>();
  Latch snapshot_started, snapshot_released;
  std::jthread worker;
};

}  // namespace jvmwatch
