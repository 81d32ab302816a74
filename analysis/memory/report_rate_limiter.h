#pragma once

#include <cstdint>
#include <map>

#include "base/time.h"

namespace jvmwatch {

// Allows the first report of each kind of failure, and later ones with exponential backoff.
class ReportRateLimiter {
 public:
  // Returns true, and starts the next backoff, if a report is allowed. `origin` identifies the failing code.
  bool try_acquire(int kind, uint64_t origin, MonotonicTime now);

  // Lets the next failure of `kind` with a new `origin` bypass the backoff.
  void record_recovery(int kind);

 private:
  struct State {
    uint64_t origin = 0;
    MonotonicTime backoff_deadline;
    int report_count = 0;
    bool has_recovered = false;
  };

  std::map<int, State> state_by_kind_;
};

}  // namespace jvmwatch
