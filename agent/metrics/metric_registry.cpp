#include "agent/metrics/metric_registry.h"

namespace jvmwatch {
namespace {

class FunctionSource : public MetricSource {
 public:
  explicit FunctionSource(std::function<void(v1::Measures&)> function) : function_(std::move(function)) {}

  void collect(v1::Measures& measures, MonotonicTime /*now*/) override { function_(measures); }

 private:
  const std::function<void(v1::Measures&)> function_;
};

}  // namespace

MetricRegistry::MetricRegistry(EventDispatcher& dispatcher) : dispatcher_(dispatcher) {
  // An aggregator, because the final OTLP push happens after the dispatcher is closed.
  dispatcher.add_aggregator([this](const v1::Event& event) {
    for (const auto& source : sources_) source->on_event(event);
  });
}

void MetricRegistry::add_source(std::function<void(v1::Measures&)> collect) {
  emplace_source<FunctionSource>(std::move(collect));
}

v1::Measures MetricRegistry::collect_measures() {
  for (const auto& source : sources_) source->wait_until_ready();
  v1::Measures measures;
  dispatcher_.drain_and_call([&] { measures = collect_locked(); });
  return measures;
}

void MetricRegistry::dispatch_sample() {
  dispatcher_.drain_and_dispatch([&] {
    v1::Event event;
    *event.mutable_sample() = std::move(*collect_locked().mutable_sample());
    return event;
  });
}

v1::Measures MetricRegistry::collect_locked() {
  const MonotonicTime now = MonotonicClock::now();
  v1::Measures measures;
  for (const auto& source : sources_) source->collect(measures, now);
  v1::Sample& sample = *measures.mutable_sample();
  for (const v1::NamedCount& dropped : measures.dropped_events()) {
    sample.set_dropped_events(sample.dropped_events() + dropped.count());
  }
  return measures;
}

}  // namespace jvmwatch
