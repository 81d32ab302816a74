#include "agent/incidents/incident_queue.h"

#include <algorithm>
#include <array>

namespace jvmwatch {
namespace {

constexpr std::array kTriggersByPriority{v1::TRIGGER_EXHAUSTION, v1::TRIGGER_THRASHING, v1::TRIGGER_REQUEST,
                                         v1::TRIGGER_EARLY_WARNING, v1::TRIGGER_PERIODIC};

}  // namespace

std::shared_ptr<ReportTicket> IncidentQueue::push(Incident incident) {
  const int rank = std::ranges::find(kTriggersByPriority, incident.trigger) - kTriggersByPriority.begin();
  auto ticket = std::make_shared<ReportTicket>();
  std::unique_lock lock(mutex_);
  if (entries_by_rank_.count(rank) < kMaxIncidentsPerTrigger) {
    entries_by_rank_.emplace(rank, Entry{std::move(incident), ticket});
    changed_.notify_all();
  } else {
    lock.unlock();
    ticket->complete(
        {.report = make_error("{} reports with the same trigger are already queued", kMaxIncidentsPerTrigger),
         .end_time = MonotonicClock::now()});
  }
  return ticket;
}

std::optional<IncidentQueue::Entry> IncidentQueue::pop(MonotonicTime deadline,
                                                       const std::function<bool()>& should_cancel) {
  std::unique_lock lock(mutex_);
  const auto is_ready = [&] { return should_cancel() || (!is_incident_in_progress_ && !entries_by_rank_.empty()); };
  if (!changed_.wait_until(lock, deadline, is_ready) || should_cancel()) return std::nullopt;
  is_incident_in_progress_ = true;
  return std::move(entries_by_rank_.extract(entries_by_rank_.begin()).mapped());
}

void IncidentQueue::finish_incident() {
  const std::lock_guard lock(mutex_);
  is_incident_in_progress_ = false;
  changed_.notify_all();
}

void IncidentQueue::wake_consumers() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

void IncidentQueue::set_has_worker(bool has_worker) {
  const std::lock_guard lock(mutex_);
  has_worker_ = has_worker;
  changed_.notify_all();
}

bool IncidentQueue::wait_for_worker(MonotonicTime deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [&] { return has_worker_; });
}

}  // namespace jvmwatch
