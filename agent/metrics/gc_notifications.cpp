#include "agent/metrics/gc_notifications.h"

#include <utility>

#include "proto/buckets.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kPausesSuffix = "Pauses";
constexpr std::string_view kG1MarkingCollector = "G1 Concurrent GC";
constexpr std::string_view kMajorAction = "end of major GC";
constexpr size_t kMaxPendingCauses = 256;

// Empty for a pause for which the JVM sends no notification.
std::string_view get_action(const v1::GcPause& pause) {
  if (pause.collector().ends_with(kPausesSuffix)) return "end of GC pause";
  if (pause.collector() == kG1MarkingCollector) return "end of concurrent GC pause";
  if (pause.kind() == v1::PAUSE_KIND_CONCURRENT_PHASE) return "";
  return pause.kind() == v1::PAUSE_KIND_FULL ? kMajorAction : "end of minor GC";
}

// Maps a name such as "ZGC Pauses" to "ZGC Cycles".
std::string get_cycle_collector_name(const std::string& name) {
  return name.ends_with(kPausesSuffix) ? name.substr(0, name.size() - kPausesSuffix.size()) + "Cycles" : name;
}

// Micrometer counts a collection with the cause "No GC" as concurrent.
std::string get_cause(const v1::GcPause& pause) {
  const bool is_marking = pause.kind() == v1::PAUSE_KIND_CONCURRENT_PHASE &&
                          (pause.collector() == kG1MarkingCollector || pause.collector() == "ConcurrentMarkSweep");
  if (is_marking) return "No GC";
  return pause.cause().empty() ? "unknown" : pause.cause();
}

}  // namespace

void GcNotifications::add_pause(const v1::GcPause& pause, MonotonicTime now) {
  const std::string cause = get_cause(pause);
  const std::string_view action = get_action(pause);
  if (!action.empty()) record_collection(pause.collector(), action, cause, from_nanos(pause.duration_nanos()), now);
  const bool is_phase = pause.kind() == v1::PAUSE_KIND_CONCURRENT_PHASE;
  if (is_phase && pause.collector() != kG1MarkingCollector) {
    Collector& cycles = collectors_[get_cycle_collector_name(pause.collector())];
    cycles.latest_cause = cause;
    if (cycles.causes_since_cycle.size() < kMaxPendingCauses) cycles.causes_since_cycle.push_back(cause);
  }
  if (!is_phase || (pause.collector() == kG1MarkingCollector && collectors_[pause.collector()].has_bean)) {
    update_long_lived(pause.pools(), pause.kind() == v1::PAUSE_KIND_FULL);
  }
}

void GcNotifications::add_cycle(const v1::GcCycle& cycle) { update_long_lived(cycle.pools(), !cycle.young_only()); }

void GcNotifications::record_collection(const std::string& name, std::string_view action, const std::string& cause,
                                        Duration duration, MonotonicTime now) {
  Collector& collector = collectors_[name];
  ++collector.count;
  collector.total_time += duration;
  auto& [totals, max_duration] = collector.series_by_action_and_cause[{action, cause}];
  if (totals.count() == 0) {
    totals.set_collector(name);
    totals.set_action(std::string(action));
    totals.set_cause(cause);
    totals.mutable_buckets()->Resize(kCollectionBounds.size() + 1, 0);
  }
  totals.set_count(totals.count() + 1);
  totals.set_nanos(totals.nanos() + to_nanos(duration));
  const auto bucket = std::ranges::lower_bound(kCollectionBounds, to_seconds(duration)) - kCollectionBounds.begin();
  ++totals.mutable_buckets()->at(static_cast<int>(bucket));
  max_duration.add(duration, now);
}

// Several cycles may end between two polls, so their count comes from the MXBean totals.
void GcNotifications::record_new_cycles(const v1::CollectorTotals& bean, MonotonicTime now) {
  Collector& collector = collectors_[bean.name()];
  const int64_t cycle_count = bean.collections() - collector.count;
  if (cycle_count <= 0) return;
  const Duration mean_duration = std::max(0ns, bean.millis() * 1ms - collector.total_time) / cycle_count;
  // The totals have no causes. The pauses are divided evenly among the cycles, and each cycle takes its middle pause's.
  std::vector<std::string> causes = std::exchange(collector.causes_since_cycle, {});
  if (causes.empty()) causes.push_back(collector.latest_cause);
  for (int64_t i = 0; i < cycle_count; ++i) {
    record_collection(bean.name(), bean.name().ends_with("Cycles") ? "end of GC cycle" : kMajorAction,
                      causes[((2 * i + 1) * causes.size() - 1) / (2 * cycle_count)], mean_duration, now);
  }
}

void GcNotifications::update_long_lived(const google::protobuf::RepeatedPtrField<v1::PoolChange>& pools,
                                        bool is_major) {
  for (const v1::PoolChange& pool : pools) {
    if (pool.role() != v1::POOL_ROLE_OLD || !pool.has_after_bytes()) continue;
    // The second collection in one safepoint has no `before_bytes`.
    const int64_t before = pool.has_before_bytes() ? pool.before_bytes() : long_lived_.after_gc_bytes();
    long_lived_.set_growth_bytes(long_lived_.growth_bytes() + std::max<int64_t>(0, pool.after_bytes() - before));
    long_lived_.set_after_gc_bytes(pool.after_bytes());
    if (is_major || pool.after_bytes() < before) long_lived_.set_live_bytes(pool.after_bytes());
  }
}

void GcNotifications::collect(v1::Measures& measures, MonotonicTime now) {
  *measures.mutable_long_lived() = long_lived_;
  for (const v1::CollectorTotals& bean : measures.sample().collectors()) {
    Collector& collector = collectors_[bean.name()];
    if (std::ranges::contains(measures.concurrent_cycles(), bean.name(), &v1::NamedCount::name)) {
      if (!collector.has_bean && measures.run().attached()) {
        collector.count = bean.collections();
        collector.total_time = bean.millis() * 1ms;
      }
      record_new_cycles(bean, now);
    }
    collector.has_bean = true;
    for (const auto& [key, series] : collector.series_by_action_and_cause) {
      v1::CollectionSeries& exported = *measures.add_collections() = series.totals;
      exported.set_longest_recent_nanos(to_nanos(series.max_duration.get_maximum(now)));
    }
  }
}

}  // namespace jvmwatch
