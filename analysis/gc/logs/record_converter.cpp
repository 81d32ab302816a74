#include "analysis/gc/logs/record_converter.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/gc/pools.h"

namespace jvmwatch::gc_logs {
namespace {

// Only the first file of a rotated set has the size, which is a power of two.
int64_t find_region_bytes(const LogSpan& run) {
  constexpr int64_t kMinBytes = 1 << 20, kMaxBytes = 1 << 29;
  if (run.region_bytes > 0) return std::min(run.region_bytes, kMaxBytes);
  if (run.max_used_bytes_per_region <= 0) return 0;
  const int64_t lower_bound = std::clamp(run.max_used_bytes_per_region / 4 * 3, kMinBytes, kMaxBytes);
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(lower_bound)));
}

// The generations of a log do not add up to its heap, because it rounds them differently. So the heap is one pool.
void set_heap_pool(const SizeChange& heap, PoolChanges& pools) {
  pools.Clear();
  if (heap.before == kUnknown && heap.after == kUnknown) return;
  v1::PoolChange& pool = *pools.Add();
  pool.set_role(v1::POOL_ROLE_OLD);
  if (heap.before != kUnknown) pool.set_before_bytes(heap.before);
  if (heap.after != kUnknown) pool.set_after_bytes(heap.after);
  if (heap.capacity != kUnknown) pool.set_committed_bytes(heap.capacity);
}

}  // namespace

RecordConverter::RecordConverter(const LogSpan& run, const NameTable& causes, Duration time_offset,
                                 GcAnalysis& analysis, RecordStatistics& statistics)
    : run_(run),
      causes_(causes),
      time_offset_(time_offset),
      region_bytes_(find_region_bytes(run)),
      analysis_(analysis),
      statistics_(statistics) {
  // GcModel recognizes G1 by this prefix.
  if (run.run.collector() == v1::COLLECTOR_G1) pause_event_.mutable_gc_pause()->set_collector("G1");
}

void RecordConverter::add_record(const LogRecord& record, bool is_selected) {
  for (; next_gap_index_ < run_.gaps.size() && run_.gaps[next_gap_index_].end_time <= record.end_time;
       ++next_gap_index_)
    last_sized_pause_.reset();
  if (record.type == RecordType::kCycleStart) {
    cycle_starts_.at(record.is_young_only ? 1 : 0) = record;
    return;
  }
  if (record.stage == CycleStage::kFirstPause) {
    finish_pending_cycle();
    is_young_cycle_ = record.is_young_only;
  }
  if (!is_selected) return;
  if (!std::exchange(has_selected_record_, true)) analysis_.start_run();
  ++statistics_.record_count;
  if (record.type == RecordType::kPause) return add_pause(record);
  if (record.type == RecordType::kCycleProgress) {
    const int64_t before_bytes = pending_cycle_ ? pending_cycle_->heap.before : record.heap.before;
    pending_cycle_ = record;
    pending_cycle_->heap.before = before_bytes;
    pending_cycle_->is_young_only = is_young_cycle_;
  } else if (run_.run.collector() == v1::COLLECTOR_CMS) {
    if (pending_cycle_) add_cycle(*pending_cycle_);
    pending_cycle_ = record;
  } else {
    add_cycle(record);
  }
}

void RecordConverter::finish_pending_cycle() {
  if (const auto cycle = std::exchange(pending_cycle_, std::nullopt)) add_cycle(*cycle);
  has_last_cycle_pause_ = false;
}

void RecordConverter::add_cycle(const LogRecord& cycle) {
  statistics_.has_cycle_without_duration = statistics_.has_cycle_without_duration || cycle.duration == 0ns;
  cycle_event_.set_uptime_nanos(to_nanos(cycle.end_time + time_offset_));
  v1::GcCycle& event = *cycle_event_.mutable_gc_cycle();
  event.set_duration_nanos(to_nanos(cycle.duration));
  event.set_young_only(cycle.is_young_only);
  set_heap_pool(cycle.heap, *event.mutable_pools());
  analysis_.add_event(cycle_event_);
}

uint16_t RecordConverter::find_cause_id(const LogRecord& pause) const {
  if (!is_concurrent(run_.run.collector()) || pause.kind == v1::PAUSE_KIND_UNKNOWN) return pause.cause_id;
  if (pause.kind == v1::PAUSE_KIND_FULL && pause.cause_id != 0) return pause.cause_id;
  for (const LogRecord& start : cycle_starts_) {
    if (start.cause_id != 0 && (start.gc_id == pause.gc_id || start.gc_id == kUnknown)) return start.cause_id;
  }
  return pause.cause_id;
}

void RecordConverter::add_pause(LogRecord pause) {
  detect_nesting(pause);
  derive_generations(pause);
  update_rates(pause);
  statistics_.evacuation_failure_count += pause.has_evacuation_failure ? 1 : 0;
  has_last_cycle_pause_ = has_last_cycle_pause_ || pause.stage == CycleStage::kLastPause;
  last_pause_ = pause;

  pause_event_.set_uptime_nanos(std::max<int64_t>(0, to_nanos(pause.get_start_time() + time_offset_)));
  v1::GcPause& event = *pause_event_.mutable_gc_pause();
  event.set_duration_nanos(to_nanos(pause.duration));
  event.set_kind(static_cast<v1::PauseKind>(pause.kind));
  event.set_cause(causes_.get_name(find_cause_id(pause)));
  event.set_ends_marking(pause.stage == CycleStage::kEndOfMarking);
  set_heap_pool(pause.heap, *event.mutable_pools());
  analysis_.add_event(pause_event_);

  if (!pending_cycle_ || pause.kind == v1::PAUSE_KIND_CONCURRENT_PHASE) return;
  // A CMS cycle takes the heap after this pause. A full pause of Shenandoah replaces the rest of its cycle.
  if (pause.kind == v1::PAUSE_KIND_YOUNG) {
    pending_cycle_->end_time = pause.end_time;
    pending_cycle_->heap = {.after = pause.heap.after};
  } else if (!has_last_cycle_pause_) {
    pending_cycle_->heap = {};
  }
  finish_pending_cycle();
}

// Up to JDK 12, a young pause of Serial or CMS encloses the full collection that it turns into, and so ends after it.
// A CMS remark can likewise enclose a young pause.
void RecordConverter::detect_nesting(LogRecord& pause) {
  if (!last_pause_ || pause.gc_id == kUnknown || pause.gc_id >= last_pause_->gc_id) return;
  const LogRecord& inner = *last_pause_;
  if (pause.duration < inner.duration) return;
  const bool encloses_full = pause.kind == v1::PAUSE_KIND_YOUNG && inner.kind == v1::PAUSE_KIND_FULL;
  const bool encloses_young =
      run_.run.collector() == v1::COLLECTOR_CMS && run_.time_base != TimeBase::kNone &&
      pause.get_start_time() + std::max(inner.duration / 2, kTimestampTolerance) < inner.end_time;
  if (!encloses_full && !encloses_young) return;
  const int64_t nanos = to_nanos(inner.duration);
  statistics_.nested_pauses.add_total({.count = 1, .sum = nanos, .max = nanos});
  pause.heap = {};
  pause.young = pause.old = {};
}

void RecordConverter::derive_generations(LogRecord& pause) const {
  if (pause.is_in_regions) {
    constexpr int64_t kMaxRegionCount = int64_t{1} << 26;
    const bool is_known =
        region_bytes_ > 0 && pause.old.is_known() && std::max(pause.old.before, pause.old.after) < kMaxRegionCount;
    pause.old = is_known ? GenerationChange{pause.old.before * region_bytes_, pause.old.after * region_bytes_}
                         : GenerationChange();
  } else if (!pause.old.is_known() && pause.young.is_known() && pause.heap.before != kUnknown) {
    pause.old = {.before = std::max<int64_t>(0, pause.heap.before - pause.young.before),
                 .after = std::max<int64_t>(0, pause.heap.after - pause.young.after)};
  }
}

void RecordConverter::update_rates(const LogRecord& pause) {
  // The heap sizes of ZGC and Shenandoah mix the application's allocation with the collector's copies.
  if (pause.heap.before == kUnknown || is_concurrent(run_.run.collector())) return;
  // The first pause of a JVM shows all that it has allocated.
  if (!last_pause_ && run_.has_jvm_start && run_.time_base == TimeBase::kUptime && pause.gc_id == 0)
    last_sized_pause_ = LogRecord{.heap = {.after = 0}, .young = {.before = 0, .after = 0}};
  const auto previous = std::exchange(last_sized_pause_, pause);
  const bool is_promotion = pause.old.is_known() && pause.kind == v1::PAUSE_KIND_YOUNG;
  // G1 on JDK 8 rounds such a heap to 0.1 GiB. Only with their signs do the errors cancel out.
  const bool is_rounded = run_.run.collector() == v1::COLLECTOR_G1 && pause.heap.before >= int64_t{10} << 30;
  const int64_t growth_bytes = is_promotion ? pause.old.after - pause.old.before : 0;
  const int64_t promoted_bytes = is_rounded && !pause.is_in_regions ? growth_bytes : std::max<int64_t>(0, growth_bytes);
  statistics_.promoted_bytes += static_cast<double>(promoted_bytes);
  if (pause.old.is_known()) {
    if (!first_old_bytes_) first_old_bytes_ = pause.old.before;
    last_old_bytes_ = pause.old.after;
  }
  if (!previous) return;
  int64_t allocated_bytes = pause.heap.before - previous->heap.after;
  // A CMS sweep between two pauses hides as many allocated bytes as it frees.
  if (run_.run.collector() == v1::COLLECTOR_CMS) {
    if (pause.kind == v1::PAUSE_KIND_CONCURRENT_PHASE) {
      last_sized_pause_ = previous;
      return;
    }
    if (pause.young.is_known() && previous->young.is_known())
      allocated_bytes = std::max(allocated_bytes, pause.young.before - previous->young.after);
  }
  const Duration interval = std::max(0ns, pause.end_time - previous->end_time);
  statistics_.allocation.add_interval(static_cast<double>(std::max<int64_t>(0, allocated_bytes)), interval);
  if (first_old_bytes_) statistics_.promotion.add_interval(static_cast<double>(promoted_bytes), interval);
}

void RecordConverter::finish() {
  // The log may end before a Shenandoah cycle has freed its garbage.
  if (pending_cycle_ && !has_last_cycle_pause_) pending_cycle_->heap = {};
  finish_pending_cycle();
  if (first_old_bytes_) {
    statistics_.old_growth_bytes =
        statistics_.old_growth_bytes.value_or(0) + static_cast<double>(*last_old_bytes_ - *first_old_bytes_);
  }
}

}  // namespace jvmwatch::gc_logs
