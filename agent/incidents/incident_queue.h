#pragma once

#include <map>
#include <memory>

#include "agent/incidents/incident.h"
#include "agent/incidents/report_ticket.h"

namespace jvmwatch {

// Orders incidents by trigger (exhaustion, thrashing, request, early warning, periodic), then by arrival. At most one
// popped incident is in progress at a time, whichever thread popped it. Thread-safe; its mutex is a leaf lock.
class IncidentQueue {
 public:
  static constexpr size_t kMaxIncidentsPerTrigger = 16;

  struct Entry {
    Incident incident;
    std::shared_ptr<ReportTicket> ticket;
  };

  // Never waits for a consumer. Above kMaxIncidentsPerTrigger, returns a ticket that is complete with an error.
  std::shared_ptr<ReportTicket> push(Incident incident);

  // Waits until an incident is queued and none is in progress. Returns nullopt at `deadline` or if `should_cancel`,
  // which is called under the queue's mutex, at each finish_incident() and wake_consumers().
  std::optional<Entry> pop(MonotonicTime deadline, const std::function<bool()>& should_cancel);
  // Ends the incident that is in progress.
  void finish_incident();
  void wake_consumers();

  // Whether a dedicated thread is consuming the queue.
  void set_has_worker(bool has_worker);
  bool wait_for_worker(MonotonicTime deadline);

 private:
  std::mutex mutex_;
  ConditionVariable changed_;
  std::multimap<int, Entry> entries_by_rank_;
  bool is_incident_in_progress_ = false;
  bool has_worker_ = false;
};

}  // namespace jvmwatch
