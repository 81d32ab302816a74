#include "agent/incidents/final_report_sink.h"

#include <utility>

namespace jvmwatch {

void FinalReportSink::write_report(ReportDelivery& delivery) {
  if (delivery.incident.trigger == v1::TRIGGER_EARLY_WARNING) return publish_(delivery);
  if (!delivery.incident.is_failure()) return;
  // Before the draft is discarded, so that an exit in between loses neither.
  if (!delivery.is_draft) publish_(delivery);
  const std::lock_guard lock(mutex_);
  draft_.reset();
  if (delivery.is_draft) draft_ = Draft{delivery.incident, delivery.report, delivery.saved_path};
}

void FinalReportSink::flush_draft() {
  std::unique_lock lock(mutex_);
  const std::optional<Draft> draft = std::exchange(draft_, std::nullopt);
  lock.unlock();
  if (!draft) return;
  publish_({.incident = draft->incident, .report = draft->report, .is_draft = true, .saved_path = draft->saved_path});
}

}  // namespace jvmwatch
