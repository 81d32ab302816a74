#pragma once

#include "agent/incidents/report_pipeline.h"
#include "analysis/memory/report_rate_limiter.h"

namespace jvmwatch {

// Reports the errors that the application may survive. The first failing thread waits briefly, so that the snapshot has
// the objects on its stack; no other thread waits. Thread-safe.
class OomHandler {
 public:
  static constexpr Duration kDefaultCaptureTimeout = 90ms;

  OomHandler(ReportPipeline& pipeline, int64_t max_heap_bytes, Duration capture_timeout = kDefaultCaptureTimeout)
      : pipeline_(pipeline), max_heap_bytes_(max_heap_bytes), capture_timeout_(capture_timeout) {}

  // On the failing thread.
  void on_failure(Incident incident);

  // Lets the next heap failure in different code bypass the rate limit.
  void record_heap_recovery();

  // At exit: waits for the unfinished reports until `deadline`, and prints the draft of one that is late.
  void wait_for_pending_reports(MonotonicTime deadline);

 private:
  bool should_report_locked(const Incident& incident);

  ReportPipeline& pipeline_;
  const int64_t max_heap_bytes_;
  const Duration capture_timeout_;

  std::mutex mutex_;  // Taken before the incident queue's
  ReportRateLimiter rate_limiter_;
  // Failures are reported in order. Not a weak_ptr: finding one expired does not synchronize with the report's writes.
  std::shared_ptr<ReportTicket> last_ticket_;
  v1::Resource last_resource_{};
  MonotonicTime follow_up_deadline_;
};

}  // namespace jvmwatch
