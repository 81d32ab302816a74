#pragma once

#include <stop_token>
#include <vector>

#include "agent/incidents/diagnosis_store.h"
#include "agent/incidents/incident_queue.h"
#include "agent/incidents/report_sink.h"
#include "agent/incidents/report_sources.h"

namespace jvmwatch {

// Turns incidents into reports, one at a time: queue -> evidence -> snapshot -> diagnosis -> sinks.
class ReportPipeline {
 public:
  // For this long after a failure report starts, thrashing and early warning incidents are suppressed as redundant.
  static constexpr Duration kSuppressionWindow = 60s;

  struct Timeouts {
    Duration worker_start = 1s;
    // An uncaught error looks like a caught one until the JVM exits, and an exiting JVM allows more snapshots. A report
    // whose snapshot was skipped waits this long for the exit.
    Duration exit_start = 2s;
    Duration second_snapshot = 2s;  // Between the two snapshots of a requested report, where one is not enough
  };

  ReportPipeline(EvidenceSource& evidence_source, SnapshotSource& snapshot_source, Timeouts timeouts)
      : evidence_source_(evidence_source), snapshot_source_(snapshot_source), timeouts_(timeouts) {}

  // Sinks run in registration order. Register all of them before the first incident.
  template <std::derived_from<ReportSink> Sink, typename... Args>
  Sink& emplace_sink(Args&&... args) {
    return static_cast<Sink&>(*sinks_.emplace_back(std::make_unique<Sink>(std::forward<Args>(args)...)));
  }

  // The report thread's loop. Returns when a stop is requested.
  void run_worker(const std::stop_token& stop_token);

  // The remaining methods are thread-safe.

  std::shared_ptr<ReportTicket> submit_incident(Incident incident) { return queue_.push(std::move(incident)); }

  // Returns false if `ticket` is not complete by `deadline`. The report thread cannot attach to a JVM whose heap is
  // full from the start: if it is not running after Timeouts::worker_start, the calling thread processes the queue.
  bool wait_for_report(ReportTicket& ticket, MonotonicTime deadline);

  // Reports on the calling thread, without waiting for the incident in progress.
  void report_fatal_incident(const Incident& incident, SnapshotSource& snapshot_source);

  void mark_exiting();
  void flush_drafts();

 private:
  void process_entry(const IncidentQueue::Entry& entry);
  Result<v1::Report> produce_report(const Incident& incident, SnapshotSource& snapshot_source, ReportTicket& ticket);
  Evidence gather_evidence(const Incident& incident, SnapshotSource& snapshot_source, ReportTicket& ticket,
                           int failure_number);
  void add_snapshot(const Incident& incident, SnapshotSource& snapshot_source,
                    const std::function<void()>& on_heap_captured, Evidence& evidence);
  bool wait_for_exit(Duration timeout);
  void deliver_draft(const Incident& incident, const Evidence& evidence, int failure_number);
  void deliver_report(ReportDelivery delivery);

  EvidenceSource& evidence_source_;
  SnapshotSource& snapshot_source_;
  const Timeouts timeouts_;
  std::vector<std::unique_ptr<ReportSink>> sinks_;
  IncidentQueue queue_;
  DiagnosisStore diagnoses_;

  std::mutex mutex_;  // Leaf lock
  ConditionVariable exit_started_;
  bool is_exiting_ = false;
  int failure_count_ = 0;
  MonotonicTime suppression_deadline_;
};

}  // namespace jvmwatch
