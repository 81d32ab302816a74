#include "agent/incidents/report_pipeline.h"

#include "agent/runtime/feature_registry.h"
#include "analysis/memory/report.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

bool should_take_snapshot(const Incident& incident) {
  return incident.trigger != v1::TRIGGER_PERIODIC &&
         (incident.resource == v1::RESOURCE_UNKNOWN || get_resource_definition(incident.resource).needs_heap_snapshot);
}

// Promoted garbage can hide the growth from the history, so the comparison does not depend on it.
bool should_compare_snapshots(const Evidence& evidence) {
  return evidence.needs_second_snapshot() && evidence.snapshot->bytes() >= kMinGrowthBytes &&
         evidence.history.get_mutator_duration() >= kSustainedDuration;
}

// Whether only a snapshot is missing to decide between a leak and a cache.
bool has_linear_growth(const v1::Report& report) {
  return report.verdict() == v1::VERDICT_LEAK ||
         (report.verdict() == v1::VERDICT_INCONCLUSIVE && is_growing(report.trend()) && !report.trend().slowing());
}

}  // namespace

void ReportPipeline::run_worker(const std::stop_token& stop_token) {
  const std::stop_callback wake(stop_token, [&] { queue_.wake_consumers(); });
  queue_.set_has_worker(true);
  while (!stop_token.stop_requested()) {
    const auto entry = queue_.pop(MonotonicClock::now() + 1h, [&] { return stop_token.stop_requested(); });
    if (entry) process_entry(*entry);
  }
  queue_.set_has_worker(false);
}

bool ReportPipeline::wait_for_report(ReportTicket& ticket, MonotonicTime deadline) {
  if (!queue_.wait_for_worker(MonotonicClock::now() + timeouts_.worker_start)) {
    while (const auto entry = queue_.pop(deadline, [&] { return ticket.is_complete(); })) process_entry(*entry);
  }
  return ticket.wait_until(deadline);
}

void ReportPipeline::report_fatal_incident(const Incident& incident, SnapshotSource& snapshot_source) {
  ReportTicket ticket;
  std::ignore = produce_report(incident, snapshot_source, ticket);
}

void ReportPipeline::mark_exiting() {
  const std::lock_guard lock(mutex_);
  is_exiting_ = true;
  exit_started_.notify_all();
}

bool ReportPipeline::wait_for_exit(Duration timeout) {
  std::unique_lock lock(mutex_);
  return exit_started_.wait_until(lock, MonotonicClock::now() + timeout, [&] { return is_exiting_; });
}

void ReportPipeline::flush_drafts() {
  for (const auto& sink : sinks_) sink->flush_draft();
}

void ReportPipeline::process_entry(const IncidentQueue::Entry& entry) {
  const Incident& incident = entry.incident;
  const ThreadCpuTime start_cpu_time = ThreadCpuClock::now();
  ReportOutcome outcome{.report = std::unexpected(std::string())};
  // The outer call also catches a std::bad_alloc from copying the message.
  run_feature(Feature::kReports, [&] {
    try {
      outcome.report = produce_report(incident, snapshot_source_, *entry.ticket);
    } catch (const std::exception& error) {
      outcome.report = make_error("{}", error.what());
      if (incident.trigger != v1::TRIGGER_REQUEST) throw;  // The error of a request goes only to its client
    }
  });
  outcome.cpu_time = ThreadCpuClock::now() - start_cpu_time;
  outcome.end_time = MonotonicClock::now();
  entry.ticket->complete(std::move(outcome));
  if (incident.on_complete) run_feature(Feature::kReports, incident.on_complete);
  queue_.finish_incident();
}

Result<v1::Report> ReportPipeline::produce_report(const Incident& incident, SnapshotSource& snapshot_source,
                                                  ReportTicket& ticket) {
  const MonotonicTime start_time = MonotonicClock::now();
  const bool is_alarm = incident.trigger == v1::TRIGGER_THRASHING || incident.trigger == v1::TRIGGER_EARLY_WARNING;
  std::unique_lock lock(mutex_);
  if (is_alarm && start_time < suppression_deadline_) {
    return make_error("suppressed: a failure was reported in the last {}", format_duration(kSuppressionWindow));
  }
  if (incident.is_failure()) suppression_deadline_ = start_time + kSuppressionWindow;
  const int failure_number = incident.is_failure() ? ++failure_count_ : 0;
  lock.unlock();

  Evidence evidence = gather_evidence(incident, snapshot_source, ticket, failure_number);
  v1::Report report = make_report(evidence);
  diagnoses_.store_report(report, evidence);
  if (incident.trigger == v1::TRIGGER_REQUEST && should_compare_snapshots(evidence) &&
      !wait_for_exit(timeouts_.second_snapshot)) {
    evidence = gather_evidence(incident, snapshot_source, ticket, failure_number);
    report = make_report(evidence);
    diagnoses_.store_report(report, evidence);
  }
  if (!incident.should_publish || incident.should_publish(report)) {
    deliver_report({.incident = incident, .report = report, .failure_number = failure_number});
  }
  return report;
}

Evidence ReportPipeline::gather_evidence(const Incident& incident, SnapshotSource& snapshot_source,
                                         ReportTicket& ticket, int failure_number) {
  Evidence evidence = evidence_source_.collect_evidence(incident);
  diagnoses_.add_to_evidence(evidence);
  if (incident.is_fatal) evidence.base_report.set_ending(v1::ENDING_AFTER_REPORT);
  bool is_evidence_complete = false;
  const auto complete_evidence = [&] {
    if (std::exchange(is_evidence_complete, true)) return;
    ticket.mark_heap_captured();
    if (incident.trigger != v1::TRIGGER_PERIODIC) evidence_source_.add_current_usage(incident, evidence);
    if (incident.is_failure() && should_take_snapshot(incident)) deliver_draft(incident, evidence, failure_number);
  };
  // A failing thread waits only briefly for the snapshot, so in that case the snapshot comes first.
  if (!incident.resume_time || !should_take_snapshot(incident)) complete_evidence();
  if (should_take_snapshot(incident)) {
    run_optional_step(evidence, "The holders are missing",
                      [&] { add_snapshot(incident, snapshot_source, complete_evidence, evidence); });
  }
  return evidence;
}

// Calls `on_heap_captured` at least once, also if it throws.
void ReportPipeline::add_snapshot(const Incident& incident, SnapshotSource& snapshot_source,
                                  const std::function<void()>& on_heap_captured, Evidence& evidence) {
  std::optional<MonotonicTime> capture_time;
  SnapshotRequest request{
      .is_exiting = incident.is_fatal || wait_for_exit(0s),
      .is_leak_established = incident.trigger == v1::TRIGGER_EARLY_WARNING && has_linear_growth(make_report(evidence)),
      .on_heap_captured = [&] {
        capture_time = MonotonicClock::now();
        on_heap_captured();
      }};
  HeapSnapshot snapshot;
  try {
    snapshot = snapshot_source.take_snapshot(request, evidence);
  } catch (const std::exception&) {
    on_heap_captured();
    if (!incident.resume_time || std::exchange(request.is_exiting, true) || !wait_for_exit(timeouts_.exit_start)) throw;
    snapshot = snapshot_source.take_snapshot(request, evidence);
  }
  on_heap_captured();
  const int64_t reachable_bytes = snapshot.analysis.bytes();
  const bool is_late = incident.resume_time && capture_time.value_or(MonotonicTime::max()) > *incident.resume_time;
  // What remains after the application has recovered would be blamed for the failure.
  const int64_t occupied_bytes = reachable_bytes + snapshot.analysis.region_padding().padding_bytes();
  if (is_late && incident.resource == v1::RESOURCE_HEAP &&
      occupied_bytes < kMinLateSnapshotFraction * incident.heap_used_bytes) {
    throw_error("the heap had shrunk from {} to {} by the time of the snapshot", format_bytes(incident.heap_used_bytes),
                format_bytes(reachable_bytes));
  }
  if (!evidence.has_failed()) {
    evidence.limits[v1::RESOURCE_HEAP].set_used(occupied_bytes - snapshot.analysis.softly_reachable().bytes());
  }
  evidence.snapshot = std::move(snapshot.analysis);
  evidence.objects = std::move(snapshot.objects);
}

void ReportPipeline::deliver_draft(const Incident& incident, const Evidence& evidence, int failure_number) {
  v1::Report draft = make_report(evidence);
  draft.set_draft(true);
  draft.set_confidence(v1::CONFIDENCE_LOW);
  draft.add_notes("The holders are missing: the heap snapshot did not finish.");
  deliver_report({.incident = incident, .report = draft, .failure_number = failure_number, .is_draft = true});
}

void ReportPipeline::deliver_report(ReportDelivery delivery) {
  for (const auto& sink : sinks_) run_feature(Feature::kReports, [&] { sink->write_report(delivery); });
}

}  // namespace jvmwatch
