#pragma once

#include <optional>

#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

// The only definition of the live set. An old collection measures it: a full collection, a major cycle, or a marking
// cycle with the mixed collections that follow. In between, the estimate is the heap after the latest collection,
// minus the most garbage that recent old collections found, and at least the last measurement.
class GcModel {
 public:
  // Returns the live set in bytes if `event` updates it. Events must be added in order.
  std::optional<int64_t> add_event(const v1::Event& event);

  std::optional<int64_t> get_live_bytes() const { return live_bytes_; }

  // The live set at the end of the last old collection. Any excess of get_live_bytes() may still be promoted garbage.
  std::optional<int64_t> get_measured_bytes() const { return measured_bytes_; }

  // True until an old collection has examined the old generation.
  bool is_upper_bound() const { return !measured_bytes_; }

  // A G1 marking cycle counts once its mixed collections have ended.
  int64_t get_old_collection_count() const { return old_collection_count_; }

 private:
  bool add_pause(const v1::GcPause& pause);
  bool add_marking_pause(const v1::GcPause& pause);
  bool add_cycle(const v1::GcCycle& cycle);
  void add_partial_collection(int64_t heap_bytes, bool is_mixed);
  void add_whole_collection(int64_t heap_bytes);
  void set_heap_bytes(int64_t heap_bytes);
  void finish_reclamation();
  void record_measurement(int64_t heap_bytes);

  std::optional<int64_t> live_bytes_, measured_bytes_;
  std::optional<int64_t> heap_bytes_;  // After the latest collection
  std::optional<int64_t> peak_bytes_;  // The maximum after a partial collection, since the last measurement
  int64_t drop_bytes_ = 0;             // The largest drop from `peak_bytes_`, since the last measurement
  int64_t garbage_bytes_ = 0;          // The decaying maximum of `drop_bytes_` over the measurements
  int64_t old_collection_count_ = 0;

  // The reclamation that follows marking takes several collections, and measures the minimum of the heap.
  std::optional<int64_t> min_reclamation_bytes_;
  int remaining_young_count_ = 0;  // Until it ends; zero while marking continues
  bool has_marking_ended_ = false;

  // Only for generational Shenandoah.
  int64_t old_generation_bytes_ = 0;
  bool is_cycle_requested_ = false;
};

}  // namespace jvmwatch
