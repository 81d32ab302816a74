#include "analysis/gc/gc_analysis.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/gc/gc_advice.h"

namespace jvmwatch {
namespace {

v1::PauseStatistics compute_statistics(std::vector<Duration>& durations, v1::PauseKind kind, const std::string& cause) {
  v1::PauseStatistics statistics;
  statistics.set_kind(kind);
  statistics.set_cause(cause);
  if (durations.empty()) return statistics;
  auto unsorted_begin = durations.begin();
  const auto select_percentile = [&](size_t percent) {
    const auto nth = durations.begin() + (durations.size() * percent + 99) / 100 - 1;
    std::nth_element(std::exchange(unsorted_begin, nth), nth, durations.end());
    return to_nanos(*nth);
  };
  statistics.set_count(durations.size());
  statistics.set_total_nanos(to_nanos(std::reduce(durations.begin(), durations.end())));
  statistics.set_p50_nanos(select_percentile(50));
  statistics.set_p90_nanos(select_percentile(90));
  statistics.set_p99_nanos(select_percentile(99));
  statistics.set_max_nanos(select_percentile(100));
  return statistics;
}

}  // namespace

void GcAnalysis::Counter::record_value(Uptime time, int64_t value) {
  if (!std::exchange(has_value, true)) {
    first_time = time;
    first_value = value;
  }
  last_time = time;
  last_value = value;
}

void GcAnalysis::add_event(const v1::Event& event) {
  const auto time = from_nanos<Uptime>(event.uptime_nanos());
  start_time_ = std::min(time, start_time_.value_or(time));
  end_time_ = std::max(end_time_, time + from_nanos(event.gc_pause().duration_nanos()));
  timeline_.add_event(event);
  update_live_set(time, event);
  if (event.has_gc_pause()) add_pause(time, event.gc_pause());
  if (event.has_sample()) add_sample(time, event.sample());
  if (event.has_gc_cycle()) {
    report_.set_concurrent_cycles(report_.concurrent_cycles() + 1);
    report_.set_concurrent_nanos(report_.concurrent_nanos() + event.gc_cycle().duration_nanos());
    update_peaks(HeapChange(event.gc_cycle().pools()));
  }
}

void GcAnalysis::start_run() {
  gc_model_ = {};
  live_set_bytes_.clear();
  measured_point_count_ = 0;
  timeline_.start_run();
}

void GcAnalysis::add_pause(Uptime time, const v1::GcPause& pause) {
  pause_durations_[pause.kind()][pause.cause()].push_back(from_nanos(pause.duration_nanos()));
  // The heap changes between a concurrent cycle's pauses, not during them.
  if (pause.kind() == v1::PAUSE_KIND_CONCURRENT_PHASE) return;

  const HeapChange heap(pause.pools());
  update_peaks(heap);
  if (heap.before) {
    const int64_t allocated_bytes =
        std::max<int64_t>(0, *heap.before - heap_bytes_after_last_pause_.value_or(*heap.before));
    allocation_from_pauses_.record_value(time, allocation_from_pauses_.last_value + allocated_bytes);
  }
  heap_bytes_after_last_pause_ = heap.after;
  if (heap.old_before && heap.old_after) {
    const bool is_young = pause.kind() == v1::PAUSE_KIND_YOUNG;
    const int64_t promoted_bytes = is_young ? std::max<int64_t>(0, *heap.old_after - *heap.old_before) : 0;
    promotion_from_pauses_.record_value(time, promotion_from_pauses_.last_value + promoted_bytes);
    if (!first_old_bytes_) first_old_bytes_ = heap.old_before;
    report_.set_old_growth_bytes(*heap.old_after - *first_old_bytes_);
  }
  if (pause.kind() == v1::PAUSE_KIND_FULL) return;
  // Surviving objects occupy both their source and their destination until the pause ends.
  if (heap.before && heap.after && heap.old_before) {
    evacuation_peak_bytes_.push_back(*heap.before + std::max<int64_t>(0, *heap.after - *heap.old_before));
  }

  const auto& ages = pause.survivor_bytes_by_age();
  age_table_count_ += ages.empty() ? 0 : 1;
  survivor_bytes_by_age_.resize(std::max<size_t>(survivor_bytes_by_age_.size(), ages.size()));
  for (int age = 0; age < ages.size(); ++age) survivor_bytes_by_age_[age] += static_cast<double>(ages[age]);
  tenuring_threshold_count_ += pause.has_tenuring_threshold() ? 1 : 0;
  tenuring_threshold_sum_ += pause.tenuring_threshold();
}

void GcAnalysis::add_sample(Uptime time, const v1::Sample& sample) {
  if (sample.has_allocated_bytes()) allocation_from_samples_.record_value(time, sample.allocated_bytes());
  if (sample.has_promoted_bytes()) promotion_from_samples_.record_value(time, sample.promoted_bytes());
  if (sample.heap().committed() > report_.peak_committed_bytes()) {
    report_.set_peak_committed_bytes(sample.heap().committed());
  }
  report_.set_dropped_events(sample.dropped_events());
}

void GcAnalysis::update_peaks(const HeapChange& heap) {
  if (heap.after > report_.peak_after_gc_bytes()) report_.set_peak_after_gc_bytes(*heap.after);
  if (heap.committed > report_.peak_committed_bytes()) report_.set_peak_committed_bytes(*heap.committed);
}

void GcAnalysis::update_live_set(Uptime time, const v1::Event& event) {
  const int64_t old_collection_count = gc_model_.get_old_collection_count();
  const auto bytes = gc_model_.add_event(event);
  if (!bytes) return;
  last_live_set_time_ = time;
  // A measurement replaces the estimates before it, which may have included garbage.
  if (gc_model_.get_old_collection_count() != old_collection_count) {
    live_set_bytes_.resize(measured_point_count_++);
    live_set_bytes_.emplace_back(time, *gc_model_.get_measured_bytes());
  }
  if (live_set_bytes_.empty() || live_set_bytes_.back().second != *bytes) live_set_bytes_.emplace_back(time, *bytes);
}

void GcAnalysis::compute_pause_statistics() {
  std::vector<Duration> all_durations;
  for (auto& [kind, durations_by_cause] : pause_durations_) {
    std::vector<Duration> kind_durations;
    for (auto& [cause, durations] : durations_by_cause) {
      *report_.add_by_cause() = compute_statistics(durations, kind, cause);
      kind_durations.insert(kind_durations.end(), durations.begin(), durations.end());
    }
    *report_.add_by_kind() = compute_statistics(kind_durations, kind, "");
    all_durations.insert(all_durations.end(), kind_durations.begin(), kind_durations.end());
  }
  *report_.mutable_pauses() = compute_statistics(all_durations, v1::PAUSE_KIND_UNKNOWN, "");
  for (auto* rows : {report_.mutable_by_kind(), report_.mutable_by_cause()}) {
    std::sort(rows->pointer_begin(), rows->pointer_end(),
              [](const auto* a, const auto* b) { return a->total_nanos() > b->total_nanos(); });
  }
  const Seconds window = end_time_ - start_time_.value_or(Uptime());
  const Seconds pause_duration = from_nanos(report_.pauses().total_nanos());
  if (window > 0s) report_.set_throughput(std::max(0.0, 1 - pause_duration / window));
}

// The counters in Sample events are more accurate than the pauses' pool sizes, but a short recording may have
// too few samples.
void GcAnalysis::compute_rates() {
  // The counters are zero at JVM start, and may increase significantly before the first sample.
  const Duration start = start_time_.value_or(Uptime()).time_since_epoch(), end = end_time_.time_since_epoch();
  const bool includes_jvm_start = !report_.run().attached() && start < std::max<Duration>(5s, end / 10);
  const auto select_counter = [&](Counter from_samples, Counter from_pauses) {
    if (includes_jvm_start && from_samples.has_value) {
      from_samples.first_value = 0;
      from_samples.first_time = Uptime();
      // The last sample may be older than the last pauses.
      from_samples.record_value(std::max(from_samples.last_time, from_pauses.last_time),
                                std::max(from_samples.last_value, from_pauses.last_value));
    }
    if (from_pauses.get_duration() > 0s) {
      from_pauses.last_time = std::max(from_pauses.last_time, from_samples.last_time);
    }
    return 2 * from_samples.get_duration() >= from_pauses.get_duration() ? from_samples : from_pauses;
  };
  if (const Counter allocation = select_counter(allocation_from_samples_, allocation_from_pauses_);
      allocation.get_duration() > 0s) {
    report_.set_allocation_bytes_per_second(allocation.get_increase() / to_seconds(allocation.get_duration()));
  }
  if (const Counter promotion = select_counter(promotion_from_samples_, promotion_from_pauses_);
      promotion.get_duration() > 0s) {
    report_.set_promoted_bytes(promotion.get_increase());
    report_.set_promotion_bytes_per_second(promotion.get_increase() / to_seconds(promotion.get_duration()));
  }
}

void GcAnalysis::compute_live_set_trend() {
  if (live_set_bytes_.empty()) return;
  v1::LiveSetTrend& trend = *report_.mutable_live_set();
  trend.set_measurements(live_set_bytes_.size());
  trend.set_upper_bound(gc_model_.is_upper_bound());
  trend.set_old_collections(gc_model_.get_old_collection_count());
  if (const auto bytes = gc_model_.get_measured_bytes()) trend.set_measured_bytes(*bytes);
  trend.set_first_bytes(live_set_bytes_.front().second);
  trend.set_last_bytes(live_set_bytes_.back().second);
  // Only changes are kept. Without the end of a level period, the fit would extend an early growth over the whole run.
  if (last_live_set_time_ > live_set_bytes_.back().first)
    live_set_bytes_.emplace_back(last_live_set_time_, trend.last_bytes());
  double mean_time = 0, covariance = 0, variance = 0;
  for (const auto& [time, bytes] : live_set_bytes_) {
    mean_time += to_seconds(time.time_since_epoch()) / live_set_bytes_.size();
  }
  for (const auto& [time, bytes] : live_set_bytes_) {
    const double offset = to_seconds(time.time_since_epoch()) - mean_time;
    covariance += offset * (bytes - trend.first_bytes());
    variance += offset * offset;
  }
  if (trend.measurements() >= 3 && variance > 0) trend.set_bytes_per_second(covariance / variance);
}

v1::GcReport GcAnalysis::build_report(const v1::Run& run) {
  *report_.mutable_run() = run;
  report_.set_start_uptime_nanos(to_nanos(start_time_.value_or(Uptime())));
  report_.set_end_uptime_nanos(to_nanos(end_time_));
  compute_pause_statistics();
  compute_rates();
  compute_live_set_trend();
  while (!survivor_bytes_by_age_.empty() && survivor_bytes_by_age_.back() == 0) survivor_bytes_by_age_.pop_back();
  for (const double total : survivor_bytes_by_age_) report_.add_survivor_bytes_by_age(total / age_table_count_);
  if (tenuring_threshold_count_ > 0) {
    report_.set_mean_tenuring_threshold(static_cast<double>(tenuring_threshold_sum_) / tenuring_threshold_count_);
  }
  if (run.collector() == v1::COLLECTOR_G1 && run.max_heap_bytes() > 0) {
    const auto exceeds_heap = [&](int64_t bytes) { return bytes > run.max_heap_bytes(); };
    report_.set_evacuation_failures(std::ranges::count_if(evacuation_peak_bytes_, exceeds_heap));
  }
  timeline_.copy_to(*report_.mutable_timeline());
  for (v1::Finding& finding : find_gc_problems(report_)) *report_.add_advice() = std::move(finding);
  return std::move(report_);
}

}  // namespace jvmwatch
