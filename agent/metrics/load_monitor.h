#pragma once

#include <optional>

#include "base/time.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Process and system CPU load since the previous reading, as OperatingSystemMXBean defines them.
// Not a MetricSource: each exporter has its own instance, so that one does not shorten another's interval.
class LoadMonitor {
 public:
  explicit LoadMonitor(const v1::Run& run);

  void collect(v1::Measures& measures);

 private:
  struct Reading {
    MonotonicTime time;
    ProcessCpuTime process_cpu_time;
    // CPU time of the container if it has a quota, and otherwise of the host. Both have the same unit.
    double busy = 0;
    double available = 0;
  };

  Reading read_cpu_times() const;

  const MonotonicTime jvm_start_time_;
  const std::optional<double> cpu_quota_;
  Reading previous_ = read_cpu_times();
  v1::Load load_;
};

}  // namespace jvmwatch
