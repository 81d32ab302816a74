#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "agent/incidents/report_sink.h"

namespace jvmwatch {

// For a destination that cannot replace a report. It gets each failure report and early warning once: the final
// version, or the draft if the process exits first. Thread-safe.
class FinalReportSink final : public ReportSink {
 public:
  // Must not block: it also runs while the process exits.
  using Publisher = std::function<void(const ReportDelivery&)>;

  explicit FinalReportSink(Publisher publish) : publish_(std::move(publish)) {}

  void write_report(ReportDelivery& delivery) override;
  void flush_draft() override;

 private:
  struct Draft {
    Incident incident;
    v1::Report report;
    std::string saved_path;
  };

  const Publisher publish_;
  std::mutex mutex_;
  std::optional<Draft> draft_;
};

}  // namespace jvmwatch
