#pragma once

#include <map>

#include "agent/metrics/metric_source.h"
#include "agent/metrics/named_counts.h"
#include "proto/enum_names.h"

namespace jvmwatch {

// Counts ResourceExhausted events by resource.
class ExhaustionMetrics : public MetricSource {
 public:
  // Each series starts at 0: Prometheus computes no increase for a counter whose first sample is 1.
  ExhaustionMetrics() {
    for (int value = v1::RESOURCE_HEAP; value <= v1::Resource_MAX; ++value)
      counts_[static_cast<v1::Resource>(value)] = 0;
  }

  void on_event(const v1::Event& event) override {
    if (event.has_resource_exhausted()) ++counts_[event.resource_exhausted().resource()];
  }

  void collect(v1::Measures& measures, MonotonicTime /*now*/) override {
    for (const auto& [resource, count] : counts_)
      add_count(*measures.mutable_exhaustions(), format_enum(resource), count);
  }

 private:
  std::map<v1::Resource, int64_t> counts_;
};

}  // namespace jvmwatch
