#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/units.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// A request for one report.
struct Incident {
  bool is_failure() const { return trigger == v1::TRIGGER_EXHAUSTION || trigger == v1::TRIGGER_THRASHING; }

  v1::Trigger trigger = v1::TRIGGER_PERIODIC;
  v1::Resource resource = v1::RESOURCE_HEAP;
  std::optional<v1::Failure> failure;
  int64_t heap_used_bytes = 0;               // At the failure
  std::string trigger_evidence;              // A sentence to add to the report's evidence
  std::optional<v1::Trend> new_leak_growth;  // Set for an early warning about a leak that has not been logged yet
  bool is_fatal = false;                     // The process ends after the report
  std::optional<MonotonicTime> resume_time;  // For a caught error: when the failing thread stops waiting

  // All are optional, and run on the thread that processes the incident, with no lock held.
  std::function<bool(const v1::Report&)> should_publish;     // If it returns false, no sink receives the report
  std::function<std::vector<v1::Resource>()> list_warnings;  // The early warnings that are raised
  std::function<void()> on_complete;                         // Also runs if the report failed or was suppressed
};

// The longest that a report may delay the end of the process.
constexpr Duration get_exit_timeout(int64_t heap_used_bytes) {
  return std::min<Duration>(5s + to_duration(2.0s * heap_used_bytes / kGiB), 30s);
}

}  // namespace jvmwatch
