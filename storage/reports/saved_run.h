#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "jvmwatch/v1/report.pb.h"
#include "storage/reports/last_incident.h"

namespace jvmwatch {

constexpr size_t kMaxReportFileBytes = 16 * kMiB;

// False for a message that other data has been parsed into. Throws if a newer version wrote `report` to `source`.
bool is_valid_report(const v1::Report& report, std::string_view source);

// Throws unless the file is a report, which may be gzipped.
v1::Report read_report(const std::string& path);

// The readable reports and state file of a run directory.
struct SavedRun {
  // Reads the early warning and the newest reports, up to `max_report_count` files.
  explicit SavedRun(std::string run_directory, size_t max_report_count = SIZE_MAX);

  // The result refers to `reports`.
  LastIncident find_last_incident() const { return {reports, state ? state->ending() : v1::ENDING_UNKNOWN}; }

  // Returns the report that best describes the run, with its exit kind: the incident, the state, or else `fallback`.
  // `has_vm_exit` is whether the recording ends with that event.
  v1::Report select_report(const LastIncident& incident, bool has_vm_exit = false,
                           const v1::Report& fallback = {}) const;

  std::string directory;
  std::vector<v1::Report> reports;
  std::vector<std::string> report_names;  // The file name of each of `reports`
  std::optional<v1::Report> state;
  std::vector<std::string> errors;  // One for each unreadable file
};

}  // namespace jvmwatch
