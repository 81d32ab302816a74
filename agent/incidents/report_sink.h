#pragma once

#include <string>

#include "agent/incidents/incident.h"

namespace jvmwatch {

// One report on its way through the sinks.
struct ReportDelivery {
  const Incident& incident;
  const v1::Report& report;
  int failure_number = 0;  // Counts failure reports from 1; 0 for any other report
  bool is_draft = false;   // Precedes a failure's snapshot, which may not finish; the final report replaces it
  std::string saved_path;  // Set by the sink that saves the report, for the sinks after it
};

// A destination for reports. Every sink receives every report, and selects by the incident's trigger. A fatal
// report may arrive concurrently with another.
class ReportSink {
 public:
  virtual ~ReportSink() = default;

  virtual void write_report(ReportDelivery& delivery) = 0;

  // Called just before the process exits, when the final report may still be missing.
  virtual void flush_draft() {}
};

}  // namespace jvmwatch
