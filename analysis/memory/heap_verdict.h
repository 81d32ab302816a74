#pragma once

#include "analysis/memory/heap_suspects.h"

namespace jvmwatch {

// The state that the verdicts on a failed heap and on a running one share.
class HeapVerdict {
 public:
  HeapVerdict(const Evidence& evidence, v1::Report& report);

  // Copies the trend and the first candidates to the report.
  void add_suspects();

 protected:
  // The first candidate, or an empty one.
  const HeapCandidate& get_top_candidate() const;
  void move_to_top(const HeapCandidate& candidate);

  // Reports a SPIKE or an OVERLOAD if running calls hold kMinOperationFraction of the heap, and no leak had taken a
  // comparable part before them. Otherwise ranks them below the other candidates that grow.
  bool try_report_operations();

  // Describes the live set's growth or, if the first suspect's is much larger or longer, `trend`, which then
  // becomes the trend of the report.
  void add_growth_evidence(const v1::Trend& trend);

  int64_t count_old_collections_during(const v1::Trend& trend) const;

  const Evidence& evidence_;
  v1::Report& report_;
  const double limit_bytes_, used_bytes_;
  const Duration run_duration_;  // Excludes GC pauses
  const Series live_set_;
  v1::Trend live_set_trend_;
  std::vector<HeapCandidate> candidates_;

 private:
  void report_spike(double operation_bytes);
  void report_overload(double operation_bytes, int64_t thread_count);
  std::string find_top_method() const;
};

void diagnose_failed_heap(const Evidence& evidence, v1::Report& report);
void diagnose_running_heap(const Evidence& evidence, v1::Report& report);

}  // namespace jvmwatch
