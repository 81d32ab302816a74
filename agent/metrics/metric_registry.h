#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/events/event_dispatcher.h"
#include "agent/metrics/metric_source.h"

namespace jvmwatch {

// Collects the values of its sources in registration order. It drains the queues first, so that counts include every
// event so far, and never enters the JVM, so that it responds during a pause.
class MetricRegistry {
 public:
  explicit MetricRegistry(EventDispatcher& dispatcher);
  MetricRegistry(const MetricRegistry&) = delete;

  // Not thread-safe: register all sources before the first drain.
  template <std::derived_from<MetricSource> Source, typename... Args>
  Source& emplace_source(Args&&... args) {
    return static_cast<Source&>(*sources_.emplace_back(std::make_unique<Source>(std::forward<Args>(args)...)));
  }

  // Registers a source that only implements MetricSource::collect().
  void add_source(std::function<void(v1::Measures&)> collect);

  // These two are thread-safe, and take the dispatcher's lock.
  v1::Measures collect_measures();
  // Dispatches the queued events, then the current values as a Sample event.
  void dispatch_sample();

 private:
  v1::Measures collect_locked();

  EventDispatcher& dispatcher_;
  std::vector<std::unique_ptr<MetricSource>> sources_;
};

}  // namespace jvmwatch
