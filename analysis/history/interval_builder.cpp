#include "analysis/history/interval_builder.h"

#include <algorithm>
#include <utility>

#include "analysis/history/intervals.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

v1::UsageRange make_usage(int64_t amount, v1::Resource resource = v1::RESOURCE_UNKNOWN) {
  v1::UsageRange usage;
  usage.set_resource(resource);
  usage.set_min(amount);
  usage.set_max(amount);
  return usage;
}

}  // namespace

v1::Period get_event_period(const v1::Event& event) {
  v1::Period period;
  period.set_start_uptime_nanos(event.uptime_nanos());
  period.set_start_unix_nanos(event.time_unix_nanos());
  period.set_end_uptime_nanos(event.uptime_nanos() + event.gc_pause().duration_nanos());
  period.set_end_unix_nanos(event.time_unix_nanos() + event.gc_pause().duration_nanos());
  return period;
}

bool is_event_counted(const v1::Event& event, const v1::HistoryInterval& interval) {
  if (event.has_gc_pause()) return event.uptime_nanos() <= interval.last_pause_uptime_nanos();
  if (event.has_gc_cycle()) return event.uptime_nanos() <= interval.last_cycle_uptime_nanos();
  return event.uptime_nanos() <= interval.period().end_uptime_nanos();
}

void IntervalBuilder::add_event(const v1::Event& event) {
  const v1::Period period = get_event_period(event);
  if (!interval_.has_period()) start_interval(period);
  extend_period(*interval_.mutable_period(), period);
  if (event.has_sample()) add_sample(event.sample());
  if (event.has_gc_pause()) {
    last_pause_uptime_nanos_ = std::max(last_pause_uptime_nanos_, event.uptime_nanos());
    add_pause(event.gc_pause());
    add_collection(event, event.gc_pause().pools());
  }
  if (event.has_gc_cycle()) {
    last_cycle_uptime_nanos_ = std::max(last_cycle_uptime_nanos_, event.uptime_nanos());
    interval_.set_concurrent_cycles(interval_.concurrent_cycles() + 1);
    interval_.set_concurrent_nanos(interval_.concurrent_nanos() + event.gc_cycle().duration_nanos());
    add_collection(event, event.gc_cycle().pools());
  }
}

v1::HistoryInterval IntervalBuilder::take_interval() {
  if (!interval_.has_period()) return {};
  previous_period_ = interval_.period();
  interval_.set_last_pause_uptime_nanos(last_pause_uptime_nanos_);
  interval_.set_last_cycle_uptime_nanos(last_cycle_uptime_nanos_);
  return std::exchange(interval_, {});
}

void IntervalBuilder::start_interval(const v1::Period& event_period) {
  v1::Period& period = *interval_.mutable_period();
  period = previous_period_.value_or(event_period);
  if (!previous_period_) return;
  period.set_start_uptime_nanos(period.end_uptime_nanos());
  period.set_start_unix_nanos(period.end_unix_nanos());
}

void IntervalBuilder::add_pause(const v1::GcPause& pause) {
  v1::IntervalPauses pauses;
  pauses.set_kind(pause.kind());
  pauses.set_cause(pause.cause());
  pauses.set_count(1);
  pauses.set_total_nanos(pause.duration_nanos());
  pauses.set_max_nanos(pause.duration_nanos());
  add_pauses(interval_, pauses);
}

void IntervalBuilder::add_collection(const v1::Event& event, const PoolChanges& pools) {
  const int64_t old_collection_count = gc_model_.get_old_collection_count();
  gc_model_.add_event(event);
  if (gc_model_.get_old_collection_count() > old_collection_count) {
    interval_.set_old_collections(interval_.old_collections() + 1);
    interval_.set_measured_live_bytes(*gc_model_.get_measured_bytes());
    add_resource_usage(interval_, make_usage(interval_.measured_live_bytes(), v1::RESOURCE_HEAP));
  }
  // The heap changes between a concurrent cycle's pauses, not during them.
  if (event.gc_pause().kind() == v1::PAUSE_KIND_CONCURRENT_PHASE) return;
  const HeapChange heap(pools);
  for (const std::optional<int64_t>& bytes : {heap.before, heap.after}) {
    if (bytes) add_heap_usage(interval_, make_usage(*bytes));
  }
  if (heap.after > interval_.peak_after_gc_bytes()) interval_.set_peak_after_gc_bytes(*heap.after);
  if (heap.committed > interval_.peak_committed_bytes()) interval_.set_peak_committed_bytes(*heap.committed);
}

void IntervalBuilder::add_sample(const v1::Sample& sample) {
  if (sample.has_allocated_bytes()) interval_.set_allocated_bytes(sample.allocated_bytes());
  if (sample.has_promoted_bytes()) interval_.set_promoted_bytes(sample.promoted_bytes());
  if (sample.heap().committed() > interval_.peak_committed_bytes()) {
    interval_.set_peak_committed_bytes(sample.heap().committed());
  }
  if (sample.heap().has_used()) add_heap_usage(interval_, make_usage(sample.heap().used()));
  if (sample.process().has_resident_bytes()) {
    add_resident_usage(interval_, make_usage(sample.process().resident_bytes()));
  }
  // The agent's estimate, which is based on the whole run, whereas `gc_model_` may have seen only a part.
  if (sample.has_live_set_bytes())
    add_resource_usage(interval_, make_usage(sample.live_set_bytes(), v1::RESOURCE_HEAP));
  for (const ResourceDefinition* definition : get_resource_definitions()) {
    if (definition->get_usage == nullptr) continue;
    if (const auto amount = definition->get_usage(sample)) {
      add_resource_usage(interval_, make_usage(*amount, definition->resource));
    }
  }
}

}  // namespace jvmwatch
