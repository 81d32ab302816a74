#include "analysis/gc/gc_model.h"

#include <algorithm>
#include <utility>

#include "analysis/gc/pools.h"

namespace jvmwatch {
namespace {

const v1::PoolChange* find_pool_change(const PoolChanges& pools, v1::PoolRole role) {
  const auto found = std::ranges::find(pools, role, &v1::PoolChange::role);
  return found == pools.end() ? nullptr : &*found;
}

// Eden holds what was allocated since the last evacuation. A young generation without a survivor space also holds the
// survivors, so it is included.
std::optional<int64_t> sum_surviving_bytes(const PoolChanges& pools) {
  const auto heap_bytes = sum_heap_bytes_after(pools);
  const v1::PoolChange* eden = find_pool_change(pools, v1::POOL_ROLE_EDEN);
  if (!heap_bytes || eden == nullptr || find_pool_change(pools, v1::POOL_ROLE_SURVIVOR) == nullptr) return heap_bytes;
  return *heap_bytes - eden->after_bytes();
}

}  // namespace

std::optional<int64_t> GcModel::add_event(const v1::Event& event) {
  const bool is_updated =
      event.has_gc_pause() ? add_pause(event.gc_pause()) : event.has_gc_cycle() && add_cycle(event.gc_cycle());
  if (!is_updated) return std::nullopt;
  live_bytes_ = std::clamp(measured_bytes_.value_or(*heap_bytes_), *heap_bytes_ - garbage_bytes_, *heap_bytes_);
  return live_bytes_;
}

bool GcModel::add_pause(const v1::GcPause& pause) {
  if (pause.kind() == v1::PAUSE_KIND_CONCURRENT_PHASE) {
    if (pause.cause() == "System.gc()" || pause.cause() == "Diagnostic Command") is_cycle_requested_ = true;
    return pause.collector().starts_with("G1") && add_marking_pause(pause);
  }
  const auto heap_bytes = sum_heap_bytes_after(pause.pools());
  if (!heap_bytes) return false;
  if (pause.kind() == v1::PAUSE_KIND_FULL) {
    add_whole_collection(*heap_bytes);
    return true;
  }
  // After a promotion failure, live objects remain in eden.
  const v1::PoolChange* eden = find_pool_change(pause.pools(), v1::POOL_ROLE_EDEN);
  const bool is_eden_evacuated = eden == nullptr || eden->after_bytes() < eden->before_bytes();
  add_partial_collection(is_eden_evacuated ? *sum_surviving_bytes(pause.pools()) : *heap_bytes,
                         pause.kind() == v1::PAUSE_KIND_MIXED);
  return true;
}

// G1 frees the regions without live objects at its remark pause, and others in the mixed pauses after the end of
// marking. Older recordings do not say which pause ends marking.
bool GcModel::add_marking_pause(const v1::GcPause& pause) {
  // One prepares the mixed pauses. On JDK 8 another may precede the unreported cleanup pause.
  constexpr int kMaxYoungPausesBeforeMixed = 2;
  if (pause.has_ends_marking() && remaining_young_count_ > 0) finish_reclamation();
  has_marking_ended_ = pause.ends_marking();
  remaining_young_count_ = pause.ends_marking() || !pause.has_ends_marking() ? kMaxYoungPausesBeforeMixed + 1 : 0;
  const auto surviving_bytes = sum_surviving_bytes(pause.pools());
  if (!heap_bytes_ || !surviving_bytes) return false;
  set_heap_bytes(std::min(*heap_bytes_, *surviving_bytes));
  min_reclamation_bytes_ = std::min(*heap_bytes_, min_reclamation_bytes_.value_or(*heap_bytes_));
  return true;
}

bool GcModel::add_cycle(const v1::GcCycle& cycle) {
  const auto heap_bytes = sum_surviving_bytes(cycle.pools());
  if (!heap_bytes) return false;
  // Generational Shenandoah gives all its cycles one name. Only a requested one is known to collect both generations.
  if (cycle.collector().starts_with("Shenandoah") && find_pool_change(cycle.pools(), v1::POOL_ROLE_EDEN) != nullptr) {
    const int64_t old_bytes = find_pool_change(cycle.pools(), v1::POOL_ROLE_OLD)->after_bytes();
    const bool is_mixed = old_bytes < std::exchange(old_generation_bytes_, old_bytes);
    std::exchange(is_cycle_requested_, false) ? add_whole_collection(*heap_bytes)
                                              : add_partial_collection(*heap_bytes, is_mixed);
  } else {
    cycle.young_only() ? add_partial_collection(*heap_bytes, false) : add_whole_collection(*heap_bytes);
  }
  return true;
}

void GcModel::add_partial_collection(int64_t heap_bytes, bool is_mixed) {
  set_heap_bytes(heap_bytes);
  peak_bytes_ = std::max(heap_bytes, peak_bytes_.value_or(0));
  if (is_mixed) remaining_young_count_ = 1;
  if (remaining_young_count_ == 0) {
    // On JDK 8, a marking thread that gets little CPU runs the unreported cleanup after any number of young pauses.
    if (has_marking_ended_ && measured_bytes_) measured_bytes_ = std::min(*measured_bytes_, heap_bytes);
    return;
  }
  min_reclamation_bytes_ = std::min(heap_bytes, min_reclamation_bytes_.value_or(heap_bytes));
  if (!is_mixed && --remaining_young_count_ == 0) finish_reclamation();
}

void GcModel::add_whole_collection(int64_t heap_bytes) {
  set_heap_bytes(heap_bytes);
  remaining_young_count_ = 0;
  has_marking_ended_ = false;
  min_reclamation_bytes_.reset();
  record_measurement(heap_bytes);
}

void GcModel::set_heap_bytes(int64_t heap_bytes) {
  heap_bytes_ = heap_bytes;
  drop_bytes_ = std::max(drop_bytes_, peak_bytes_.value_or(0) - heap_bytes);
}

void GcModel::finish_reclamation() {
  if (const auto bytes = std::exchange(min_reclamation_bytes_, std::nullopt)) record_measurement(*bytes);
}

void GcModel::record_measurement(int64_t heap_bytes) {
  // An old collection that directly follows another shows nothing about the amount of promoted garbage.
  if (std::exchange(peak_bytes_, std::nullopt))
    garbage_bytes_ = std::max(std::exchange(drop_bytes_, 0), garbage_bytes_ / 8 * 7);
  measured_bytes_ = heap_bytes;
  ++old_collection_count_;
}

}  // namespace jvmwatch
