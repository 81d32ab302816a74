#include "analysis/memory/report_rate_limiter.h"

#include <algorithm>

namespace jvmwatch {

bool ReportRateLimiter::try_acquire(int kind, uint64_t origin, MonotonicTime now) {
  State& state = state_by_kind_[kind];
  const bool can_bypass_backoff = state.has_recovered && origin != state.origin && state.report_count < 4;
  if (now < state.backoff_deadline && !can_bypass_backoff) return false;
  state = {origin, now + 5min * (1 << std::min(state.report_count, 8)), state.report_count + 1};
  return true;
}

void ReportRateLimiter::record_recovery(int kind) { state_by_kind_[kind].has_recovered = true; }

}  // namespace jvmwatch
