#include "agent/incidents/termination_log_sink.h"

#include <fcntl.h>
#include <unistd.h>

#include "agent/runtime/feature_registry.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/text/report_text.h"

namespace jvmwatch {

TerminationLogSink::TerminationLogSink(const std::string& path)
    : path_(path), file_(open_file(path, O_WRONLY | O_CREAT | O_NONBLOCK)) {}

void TerminationLogSink::write_report(ReportDelivery& delivery) {
  // Of a longer file, the kubelet keeps the end, which lacks the verdict.
  constexpr size_t kMaxMessageBytes = 4096;
  const bool is_failure = delivery.incident.is_failure();
  if (!is_failure && delivery.incident.trigger != v1::TRIGGER_EARLY_WARNING) return;
  const std::string text = truncate_utf8(format_report(delivery.report, ReportLength::kShort), kMaxMessageBytes);
  const std::lock_guard lock(mutex_);
  if (has_failure_ && !is_failure) return;
  has_failure_ = is_failure;
  // In place: Kubernetes mounts the file itself, so it cannot be replaced.
  run_feature(Feature::kTerminationLog, [&] {
    if (pwrite(file_.get(), text.data(), text.size(), 0) < 0 || ftruncate(file_.get(), std::ssize(text)) != 0)
      throw_system_error("cannot write {}", path_);
  });
}

}  // namespace jvmwatch
