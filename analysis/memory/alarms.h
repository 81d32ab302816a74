#pragma once

#include <optional>

#include "analysis/memory/growth.h"
#include "analysis/memory/history.h"

// The conditions that trigger an automatic report.
namespace jvmwatch {

// The state of one resource, as far as it is known without a snapshot.
struct ResourceState {
  double get_occupancy() const { return capacity > 0 ? used / capacity : 0; }

  double used = 0, capacity = 0;
  Growth growth;
};

// Returns nullopt before the first collection.
std::optional<ResourceState> compute_heap_state(const History& history, int64_t max_heap_bytes);

ResourceState compute_off_heap_state(const History& history, v1::Resource resource, const v1::Limit& limit);

// Whether the heap has stayed full through several collections.
bool is_heap_persistently_full(const GcPressure& pressure, int64_t max_heap_bytes);

// Uses the pause fraction for stop-the-world collectors, and `gc_cores` and `process_cores` (0 if unknown) for
// concurrent ones.
bool is_thrashing(const GcPressure& pressure, int64_t max_heap_bytes, double gc_cores, double process_cores);

// The early warning of one resource. Requests a diagnosis each time growing usage crosses an occupancy threshold, is
// raised only by that diagnosis, and clears when the growth stops or the usage falls.
class LeakAlarm {
 public:
  bool should_diagnose(const ResourceState& state, MutatorTime now);

  // Updates the alarm from the requested report. Returns true if the report justifies a warning.
  bool record_diagnosis(const v1::Report& report, MutatorTime now);

  bool is_raised() const { return is_raised_; }
  bool is_leak() const { return is_raised_ && verdict_ == v1::VERDICT_LEAK; }

 private:
  // Counts of crossed thresholds.
  int confirmed_level_ = 0, requested_level_ = 0;
  MutatorTime retry_time_, clear_time_;
  Duration backoff_{};
  bool is_raised_ = false;
  v1::Verdict verdict_{};
  double requested_occupancy_ = 0, capacity_ = 0;
};

}  // namespace jvmwatch
