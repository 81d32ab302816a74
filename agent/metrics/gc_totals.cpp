#include "agent/metrics/gc_totals.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/gc/pools.h"
#include "base/time.h"
#include "proto/buckets.h"

namespace jvmwatch {
namespace {

constexpr int kMaxKinds = 4;
constexpr Duration kShortWindow = 1min;
constexpr Duration kLongWindow = 5min;

// From a nanosecond to an hour there are fewer than 340 buckets.
void add_to_fine_buckets(v1::PauseSeries& series, Duration duration) {
  if (duration <= 0ns) return;
  const int index = static_cast<int>(std::ceil(std::log2(to_seconds(duration)) * kFineBucketsPerDoubling));
  auto& buckets = *series.mutable_fine_buckets();
  if (buckets.empty()) series.set_first_fine_bucket(index);
  if (const int missing_count = series.first_fine_bucket() - index; missing_count > 0) {
    buckets.Resize(buckets.size() + missing_count, 0);
    std::rotate(buckets.begin(), buckets.end() - missing_count, buckets.end());
    series.set_first_fine_bucket(index);
  }
  const int offset = index - series.first_fine_bucket();
  buckets.Resize(std::max(buckets.size(), offset + 1), 0);
  ++buckets.at(offset);
}

}  // namespace

void GcTotals::declare_series(const v1::GcPause& pause) {
  find_or_add_series(pause);
  declared_count_ = totals_.pauses_size();
}

v1::PauseSeries& GcTotals::find_or_add_series(const v1::GcPause& pause) {
  const std::string cause = pause.cause().empty() ? "none" : pause.cause();
  v1::PauseSeries* rarest = nullptr;
  std::tuple<bool, bool, int64_t> lowest_rank;
  for (int i = 0; i < totals_.pauses_size(); ++i) {
    v1::PauseSeries& series = *totals_.mutable_pauses(i);
    if (series.kind() != pause.kind() || series.collector() != pause.collector()) continue;
    if (series.cause() == cause) return series;
    const std::tuple rank(series.cause() != "other", i < declared_count_, series.count());
    if (rarest == nullptr || rank < lowest_rank) std::tie(rarest, lowest_rank) = std::pair(&series, rank);
  }
  // One series is reserved for each kind that has not occurred. At the limit, the kind's least frequent cause, if
  // possible an undeclared one, is relabeled "other", and its series also counts all new causes.
  if (rarest == nullptr) {
    ++kind_count_;
  } else if (totals_.pauses_size() + kMaxKinds - kind_count_ >= max_series_count_) {
    rarest->set_cause("other");
    return *rarest;
  }
  v1::PauseSeries& series = *totals_.add_pauses();
  series.set_collector(pause.collector());
  series.set_kind(pause.kind());
  series.set_cause(cause);
  series.mutable_buckets()->Resize(kPauseBounds.size() + 1, 0);
  return series;
}

void GcTotals::add_pause(const v1::GcPause& pause) {
  const Duration duration = from_nanos(pause.duration_nanos());
  total_pause_time_ += duration;
  v1::PauseSeries& series = find_or_add_series(pause);
  series.set_count(series.count() + 1);
  series.set_nanos(series.nanos() + pause.duration_nanos());
  series.set_cpu_nanos(series.cpu_nanos() + pause.cpu_nanos());
  const auto bucket = std::ranges::lower_bound(kPauseBounds, to_seconds(duration)) - kPauseBounds.begin();
  ++series.mutable_buckets()->at(static_cast<int>(bucket));
  add_to_fine_buckets(series, duration);
  max_pause_.add(duration, checkpoints_.back().time);
  notifications_.add_pause(pause, checkpoints_.back().time);

  if (pause.has_tenuring_threshold()) {
    totals_.set_tenuring_threshold(pause.tenuring_threshold());
    *totals_.mutable_survivor_bytes_by_age() = pause.survivor_bytes_by_age();
  }
  v1::Sample& sample = *totals_.mutable_sample();
  for (const v1::PoolChange& pool : pause.pools()) {
    if (!is_heap(pool.role())) continue;
    if (pool.has_before_bytes()) record_pool_usage(pool.name(), pool.before_bytes());
    if (pool.has_after_bytes()) record_pool_usage(pool.name(), pool.after_bytes());
    if (pause.kind() == v1::PAUSE_KIND_YOUNG && pool.role() == v1::POOL_ROLE_OLD && pool.has_after_bytes()) {
      const int64_t promoted = std::max<int64_t>(0, pool.after_bytes() - pool.before_bytes());
      sample.set_promoted_bytes(sample.promoted_bytes() + promoted);
    }
  }
  if (pause.kind() != v1::PAUSE_KIND_CONCURRENT_PHASE) record_heap_after_gc(pause.pools());
}

void GcTotals::add_event(const v1::Event& event) {
  if (event.has_gc_pause()) add_pause(event.gc_pause());
  if (event.has_gc_cycle()) {
    notifications_.add_cycle(event.gc_cycle());
    record_heap_after_gc(event.gc_cycle().pools());
  }
  if (const auto bytes = gc_model_.add_event(event)) totals_.mutable_sample()->set_live_set_bytes(*bytes);
}

void GcTotals::record_heap_after_gc(const PoolChanges& pools) {
  if (const auto bytes = sum_heap_bytes_after(pools)) totals_.mutable_sample()->set_heap_after_gc_bytes(*bytes);
}

void GcTotals::record_pool_usage(const std::string& pool, int64_t used_bytes) {
  PoolGrowth& growth = growth_by_pool_[pool];
  growth.total_bytes += std::max<int64_t>(0, used_bytes - growth.last_used_bytes);
  growth.last_used_bytes = used_bytes;
}

void GcTotals::advance_window(MonotonicTime now, Duration current_pause) {
  checkpoints_.push_back({now, total_pause_time_ + current_pause});
  while (checkpoints_.size() > 1 && now - checkpoints_.front().time > kLongWindow) checkpoints_.pop_front();
}

double GcTotals::compute_time_ratio(Duration window, MonotonicTime now, Duration current_pause) const {
  const Checkpoint& first =
      *std::ranges::lower_bound(checkpoints_.begin(), checkpoints_.end() - 1, now - window, {}, &Checkpoint::time);
  const Duration pause_time = total_pause_time_ + current_pause - first.total_pause_time;
  return std::clamp(to_seconds(pause_time) / to_seconds(now + 1ns - first.time), 0.0, 1.0);
}

void GcTotals::collect(v1::Measures& measures, MonotonicTime now) {
  measures.MergeFrom(totals_);
  for (v1::MemoryPool& pool : *measures.mutable_sample()->mutable_pools()) {
    if (const auto growth = growth_by_pool_.find(pool.name()); growth != growth_by_pool_.end()) {
      pool.set_allocated_bytes(growth->second.total_bytes);
    }
  }
  const Duration current_pause = from_nanos(measures.gc_pause_in_progress_nanos());
  measures.set_gc_time_ratio(compute_time_ratio(kShortWindow, now, current_pause));
  measures.set_gc_time_ratio_5m(compute_time_ratio(kLongWindow, now, current_pause));
  measures.set_longest_recent_pause_nanos(to_nanos(std::max(max_pause_.get_maximum(now), current_pause)));
  notifications_.collect(measures, now);
}

}  // namespace jvmwatch
