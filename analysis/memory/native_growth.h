#pragma once

#include <optional>

#include "analysis/memory/growth.h"
#include "analysis/memory/history.h"

// Growth of the memory outside the JVM's pools, which both the verdict and native=auto depend on.
namespace jvmwatch {

// The malloc memory that the JVM itself may have acquired in the last `duration`.
double estimate_jvm_malloc_bytes(const History& history, const v1::MemoryAccount& breakdown, Duration duration);

// The kind is kNone if the JVM's own needs explain the growth.
Growth classify_native_growth(const History& history, const v1::MemoryAccount& breakdown, const v1::Limit& limit);

// Decides when native=auto samples: from sustained growth until there has been no growth for an idle timeout. The
// timeout doubles after each stop, so that the samples eventually span the pauses of an intermittent leak.
class NativeSamplingPolicy {
 public:
  void record_growth(const Growth& growth, MutatorTime now);
  bool should_sample() const { return last_growth_time_.has_value(); }

 private:
  std::optional<MutatorTime> last_growth_time_;
  Duration idle_timeout_ = kStartUpDuration;
};

}  // namespace jvmwatch
