#pragma once

#include <atomic>

#include "agent/metrics/metric_source.h"
#include "agent/metrics/poll_task.h"

namespace jvmwatch {

// The number of memory mappings: the last scan's, plus the JDK's calls of mmap and munmap since then. So it follows a
// leak of mapped buffers however rare the scans are.
class MappingMetrics : public MetricSource {
 public:
  void set_scanned_count(int64_t count);  // Thread-safe
  void collect(v1::Measures& measures, MonotonicTime now) override;

 private:
  static constexpr int64_t kUnknown = INT64_MIN;

  std::atomic<int64_t> unhooked_count_ = kUnknown;
};

// A scan's cost is proportional to its count, so a large process is scanned less often.
constexpr TaskSchedule kHandleScanSchedule{.interval = 5s, .cpu_budget = 0.0002, .max_interval = 10min};

class MappingPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{
      .source = "mappings", .feature = Feature::kHandles, .schedule = kHandleScanSchedule};

  explicit MappingPoller(MappingMetrics& metrics) : metrics_(metrics) {}

  bool poll(PollContext& context, MonotonicTime now) override;

 private:
  MappingMetrics& metrics_;
};

class DescriptorPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{
      .source = "descriptors", .feature = Feature::kHandles, .schedule = kHandleScanSchedule};

  bool poll(PollContext& context, MonotonicTime now) override;
};

}  // namespace jvmwatch
