#include "analysis/memory/history.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/gc/pools.h"
#include "analysis/jvm/java_names.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxOldCollections = 1000;

}  // namespace

void History::add_event(const v1::Event& event) {
  uptime_ = std::max(uptime_, from_nanos<Uptime>(event.uptime_nanos()) + from_nanos(event.gc_pause().duration_nanos()));
  if (event.has_sample()) add_sample(event.sample());
  if (event.has_resource_exhausted()) add_failure(event);
  if (event.has_gc_pause()) {
    total_pause_duration_ += from_nanos(event.gc_pause().duration_nanos());
    ++pause_count_;
  }
  const PoolChanges& pools = event.has_gc_pause() ? event.gc_pause().pools() : event.gc_cycle().pools();
  if (const auto bytes = sum_heap_bytes_after(pools)) add_heap_usage(*bytes);
  const int64_t old_collection_count = gc_model_.get_old_collection_count();
  if (const auto bytes = gc_model_.add_event(event)) {
    add_collection(*bytes, gc_model_.get_old_collection_count() > old_collection_count);
  }
}

void History::add_interval(const v1::HistoryInterval& interval) {
  uptime_ = std::max(uptime_, from_nanos<Uptime>(interval.period().end_uptime_nanos()));
  for (const v1::IntervalPauses& pauses : interval.pauses()) total_pause_duration_ += from_nanos(pauses.total_nanos());
  if (interval.has_heap()) series_[v1::RESOURCE_HEAP].add_upper_bound(now(), interval.heap().min());
  for (const v1::UsageRange& usage : interval.resources()) {
    if (!v1::Resource_IsValid(usage.resource())) continue;  // From a newer agent
    Series& series = series_[usage.resource()];
    if (usage.resource() == v1::RESOURCE_HEAP) {
      const int64_t old_collection_count = std::clamp<int64_t>(interval.old_collections(), 0, kMaxOldCollections);
      for (int64_t i = 0; i < old_collection_count; ++i) add_collection(usage.min(), true);
      if (old_collection_count == 0) add_collection(usage.min(), false);
      if (old_collection_times_.empty()) continue;  // The live set is only an upper bound
    } else {
      series.add_upper_bound(now(), usage.min());
    }
    series.record_variation(now(), usage.max());
    series.record_variation(now(), usage.min());
  }
}

void History::add_heap_usage(int64_t bytes) {
  series_[v1::RESOURCE_HEAP].add_upper_bound(now(), bytes);
  min_heap_bytes_ = std::min(min_heap_bytes_, bytes);
}

void History::add_collection(int64_t live_bytes, bool is_old_collection) {
  constexpr size_t kMaxCollections = 8;
  if (!gc_model_.is_upper_bound()) series_[v1::RESOURCE_HEAP].record_variation(now(), live_bytes);
  live_bytes_ = live_bytes;
  last_collection_time_ = now();
  collection_times_.push_back(now());
  if (collection_times_.size() > kMaxCollections) collection_times_.pop_front();
  if (!is_old_collection) return;
  old_collection_times_.push_back(now());
  if (old_collection_times_.size() > kMaxOldCollections) old_collection_times_.pop_front();
}

void History::add_failure(const v1::Event& event) {
  constexpr size_t kMaxGroups = 16;
  const v1::ResourceExhausted& exhaustion = event.resource_exhausted();
  const std::string thread = normalize_name(exhaustion.thread());
  std::erase_if(failure_groups_,
                [&](const FailureGroup& group) { return uptime_ - group.last_uptime > kRecentFailureWindow; });
  auto group = std::ranges::find_if(failure_groups_, [&](const FailureGroup& other) {
    return other.failure.resource() == exhaustion.resource() && other.failure.thread() == thread;
  });
  if (group == failure_groups_.end()) {
    if (failure_groups_.size() == kMaxGroups) failure_groups_.pop_back();
    group = failure_groups_.emplace(failure_groups_.end());
    group->failure.set_resource(exhaustion.resource());
    group->failure.set_description(exhaustion.description());
    group->failure.set_thread(thread);
  }
  group->last_uptime = uptime_;
  group->failure.set_count(group->failure.count() + 1);
  group->failure.set_time_unix_nanos(event.time_unix_nanos());
}

std::vector<v1::RelatedFailure> History::list_recent_failures() const {
  std::vector<v1::RelatedFailure> failures;
  for (const FailureGroup& group : failure_groups_) {
    if (uptime_ - group.last_uptime <= kRecentFailureWindow) failures.push_back(group.failure);
  }
  return failures;
}

void History::add_sample(const v1::Sample& sample) {
  last_sample_ = sample;
  if (sample.heap().has_used()) add_heap_usage(sample.heap().used());
  for (const ResourceDefinition* definition : get_resource_definitions()) {
    if (definition->get_usage == nullptr) continue;
    if (const auto usage = definition->get_usage(sample)) series_[definition->resource].add_point(now(), *usage);
  }
  checkpoints_.push_back({uptime_, total_pause_duration_, pause_count_, std::exchange(min_heap_bytes_, INT64_MAX)});
  // With long pauses the window grows until it has enough of them to show a pattern.
  const auto can_start_window = [&](const Checkpoint& checkpoint) {
    const Duration age = uptime_ - checkpoint.uptime;
    return age >= kPressureWindow &&
           (pause_count_ - checkpoint.pause_count >= kMinPressurePauseCount || age >= kMaxPressureWindow);
  };
  while (checkpoints_.size() > 1 && can_start_window(checkpoints_[1])) checkpoints_.pop_front();
}

Series History::compute_live_set() const {
  if (!live_bytes_) return {};
  return get_series(v1::RESOURCE_HEAP).copy_with_last_point(last_collection_time_, *live_bytes_);
}

double History::compute_heap_capacity(double max_heap_bytes) const {
  const v1::MemoryPool* old_pool = find_pool(last_sample_, v1::POOL_ROLE_OLD);
  const double max_old_bytes = old_pool != nullptr ? old_pool->usage().max() : 0;
  return max_old_bytes > 0 ? std::min(max_heap_bytes, max_old_bytes / kCriticalOccupancy) : max_heap_bytes;
}

GcPressure History::compute_gc_pressure() const {
  if (checkpoints_.size() < 2) return {};
  const Checkpoint &first = checkpoints_.front(), &last = checkpoints_.back();
  const Duration window = std::max(1ns, last.uptime - first.uptime);
  const Duration pause_duration = last.total_pause_duration - first.total_pause_duration;
  const int64_t min_heap_bytes =
      std::ranges::min(checkpoints_ | std::views::drop(1), {}, &Checkpoint::min_heap_bytes).min_heap_bytes;
  return {.window = window,
          .pause_fraction = std::min(1.0, 1.0 * pause_duration / window),
          .pause_count = last.pause_count - first.pause_count,
          .min_heap_bytes = min_heap_bytes == INT64_MAX ? 0 : min_heap_bytes};
}

int64_t History::count_collections_since(MutatorTime time) const {
  return collection_times_.end() - std::ranges::lower_bound(collection_times_, time);
}

int64_t History::count_old_collections_since(MutatorTime time) const {
  return old_collection_times_.end() - std::ranges::lower_bound(old_collection_times_, time);
}

}  // namespace jvmwatch
