#include "agent/incidents/oom_handler.h"

#include "analysis/jvm/stacks.h"

namespace jvmwatch {

void OomHandler::on_failure(Incident incident) {
  // A failure without frames has no failing thread to hold.
  const MonotonicTime resume_time =
      MonotonicClock::now() + (incident.failure->frames().empty() ? 0s : capture_timeout_);
  incident.resume_time = resume_time;
  std::unique_lock lock(mutex_);
  if (!should_report_locked(incident)) return;
  const std::shared_ptr<ReportTicket> ticket = pipeline_.submit_incident(std::move(incident));
  last_ticket_ = ticket;
  lock.unlock();
  ticket->wait_until_heap_captured(resume_time);
}

bool OomHandler::should_report_locked(const Incident& incident) {
  // One allocation that does not fit in a mostly free heap is a different kind of failure than a full heap.
  const bool is_heap_full = incident.heap_used_bytes >= kMaxHeadroomOccupancy * max_heap_bytes_;
  const int kind =
      incident.resource == v1::RESOURCE_HEAP && !is_heap_full ? v1::RESOURCE_ARRAY_SIZE : incident.resource;
  // Threads that fail together may see a heap that the first of them has already released.
  // A collector that has exceeded its overhead limit also fails allocations after the release.
  const MonotonicTime now = MonotonicClock::now();
  if (incident.resource == v1::RESOURCE_HEAP) {
    const bool is_reporting = last_ticket_ && !last_ticket_->is_complete() && last_resource_ == v1::RESOURCE_HEAP;
    if (is_heap_full) follow_up_deadline_ = now + kFollowUpWindow;
    if (!is_heap_full && (is_reporting || now < follow_up_deadline_)) return false;
  }
  const v1::StackFrame* origin = find_application_frame(incident.failure->frames());
  const uint64_t origin_hash = origin != nullptr ? std::hash<std::string>()(format_method_name(*origin)) : 0;
  if (!rate_limiter_.try_acquire(kind, origin_hash, now)) return false;
  last_resource_ = incident.resource;
  return true;
}

void OomHandler::record_heap_recovery() {
  const std::lock_guard lock(mutex_);
  rate_limiter_.record_recovery(v1::RESOURCE_HEAP);
  rate_limiter_.record_recovery(v1::RESOURCE_ARRAY_SIZE);
}

void OomHandler::wait_for_pending_reports(MonotonicTime deadline) {
  pipeline_.mark_exiting();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<ReportTicket> ticket = last_ticket_;
  lock.unlock();
  if (ticket && !ticket->is_complete() && !pipeline_.wait_for_report(*ticket, deadline)) pipeline_.flush_drafts();
}

}  // namespace jvmwatch
