#pragma once

#include <mutex>
#include <string>

#include "agent/incidents/report_sink.h"
#include "os/file.h"

namespace jvmwatch {

// Keeps the short form of the latest failure report, or else of the latest early warning, in the file that Kubernetes
// shows as the container's termination message. Drafts are written too, because SIGKILL can follow. Thread-safe.
class TerminationLogSink final : public ReportSink {
 public:
  // Opens the file now, because a failure may leave no descriptor. Throws if it cannot.
  explicit TerminationLogSink(const std::string& path);

  void write_report(ReportDelivery& delivery) override;

 private:
  const std::string path_;
  const FileDescriptor file_;
  std::mutex mutex_;
  bool has_failure_ = false;
};

}  // namespace jvmwatch
