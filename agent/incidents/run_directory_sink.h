#pragma once

#include <mutex>
#include <optional>

#include "agent/incidents/report_sink.h"
#include "exporters/recording/recorder.h"

namespace jvmwatch {

// Saves failure reports and warnings as report-NNNN.pb, and periodic reports as the state file, which substitutes for a
// report if the JVM is killed. Thread-safe.
class RunDirectorySink final : public ReportSink {
 public:
  explicit RunDirectorySink(Recorder* recorder) : recorder_(recorder) {}  // Null if recording is off

  // Sets `delivery.saved_path` if the report is on disk within 2 s.
  void write_report(ReportDelivery& delivery) override;

  // Later periodic reports are ignored.
  void save_exit_kind(v1::Ending exit_kind);
  // Waits at most 1 s.
  void flush_files();

 private:
  void save_state(const v1::Report& report);

  Recorder* const recorder_;
  std::mutex mutex_;  // Taken before the recorder's
  std::optional<v1::Report> state_;
};

}  // namespace jvmwatch
