#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/gc/pools.h"
#include "analysis/gc/timeline.h"
#include "jvmwatch/v1/gc.pb.h"

namespace jvmwatch {

// Computes GC statistics and advice from a recording's events, which must be added in order.
class GcAnalysis {
 public:
  void add_event(const v1::Event& event);

  // Events of another JVM follow. The live set starts anew; the other statistics continue.
  void start_run();

  // Consumes the accumulated state, so call it once.
  v1::GcReport build_report(const v1::Run& run);

 private:
  // The first and last readings of a monotonic counter.
  struct Counter {
    void record_value(Uptime time, int64_t value);
    Duration get_duration() const { return last_time - first_time; }
    int64_t get_increase() const { return last_value - first_value; }

    bool has_value = false;
    Uptime first_time, last_time;
    int64_t first_value = 0, last_value = 0;
  };

  void add_pause(Uptime time, const v1::GcPause& pause);
  void add_sample(Uptime time, const v1::Sample& sample);
  void update_peaks(const HeapChange& heap);
  void update_live_set(Uptime time, const v1::Event& event);
  void compute_pause_statistics();
  void compute_rates();
  void compute_live_set_trend();

  v1::GcReport report_;
  std::optional<Uptime> start_time_;
  Uptime end_time_;
  GcModel gc_model_;
  Timeline timeline_;
  std::map<v1::PauseKind, std::map<std::string, std::vector<Duration>>> pause_durations_;  // By kind and cause
  Counter allocation_from_samples_, promotion_from_samples_, allocation_from_pauses_, promotion_from_pauses_;
  std::optional<int64_t> heap_bytes_after_last_pause_, first_old_bytes_;
  std::vector<int64_t> evacuation_peak_bytes_;
  std::vector<std::pair<Uptime, int64_t>> live_set_bytes_;
  Uptime last_live_set_time_;
  size_t measured_point_count_ = 0;  // The first points of `live_set_bytes_`; the others are estimates
  std::vector<double> survivor_bytes_by_age_;
  int64_t age_table_count_ = 0, tenuring_threshold_count_ = 0, tenuring_threshold_sum_ = 0;
};

}  // namespace jvmwatch
