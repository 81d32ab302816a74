#pragma once

#include "agent/events/gc_monitor.h"
#include "agent/metrics/metric_source.h"
#include "agent/metrics/named_counts.h"
#include "agent/runtime/feature_registry.h"

namespace jvmwatch {

// The disabled features, and the number of events that the queues have dropped.
class AgentHealthMetrics : public MetricSource {
 public:
  AgentHealthMetrics(const EventQueue& queue, const GcMonitor& gc_monitor) : queue_(queue), gc_monitor_(gc_monitor) {}

  void collect(v1::Measures& measures, MonotonicTime /*now*/) override {
    for (const auto& [feature, reason] : get_feature_registry().list_disabled())
      measures.add_disabled_features(feature);
    add_count(*measures.mutable_dropped_events(), "queue",
              queue_.get_dropped_count() + gc_monitor_.get_dropped_count());
  }

 private:
  const EventQueue& queue_;
  const GcMonitor& gc_monitor_;
};

}  // namespace jvmwatch
