#pragma once

#include <deque>
#include <map>
#include <string>

#include "agent/metrics/gc_notifications.h"
#include "analysis/gc/gc_model.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Aggregates GC pauses and cycles. Not thread-safe.
class GcTotals {
 public:
  // Each pause series is 16 Prometheus series. Native Memory Tracking's categories use the budget of three.
  static constexpr int kMaxPauseSeries = 10;
  static constexpr int kMaxPauseSeriesWithNmt = 7;

  explicit GcTotals(MonotonicTime now, int max_series_count = kMaxPauseSeries)
      : max_series_count_(max_series_count), checkpoints_{{now, 0ns}} {}

  // Exports the series of `pause` at 0: Prometheus computes no increase for a counter whose first sample is 1. Call
  // before the first event.
  void declare_series(const v1::GcPause& pause);

  void add_event(const v1::Event& event);

  // For pools that pause events do not include.
  void record_pool_usage(const std::string& pool, int64_t used_bytes);

  // Call about once a second. Advances the window of the GC time ratios.
  void advance_window(MonotonicTime now, Duration current_pause);

  // `measures` must contain the pools and the pause in progress.
  void collect(v1::Measures& measures, MonotonicTime now);

 private:
  using PoolChanges = google::protobuf::RepeatedPtrField<v1::PoolChange>;
  struct PoolGrowth {
    int64_t last_used_bytes = 0;
    int64_t total_bytes = 0;
  };
  struct Checkpoint {
    MonotonicTime time;
    Duration total_pause_time;
  };

  v1::PauseSeries& find_or_add_series(const v1::GcPause& pause);
  void add_pause(const v1::GcPause& pause);
  void record_heap_after_gc(const PoolChanges& pools);
  double compute_time_ratio(Duration window, MonotonicTime now, Duration current_pause) const;

  const int max_series_count_;
  v1::Measures totals_;
  int kind_count_ = 0;
  int declared_count_ = 0;  // The declared series come first in `totals_`
  GcNotifications notifications_;
  RecentMaximum max_pause_;
  std::map<std::string, PoolGrowth> growth_by_pool_;
  GcModel gc_model_;
  Duration total_pause_time_{};
  std::deque<Checkpoint> checkpoints_;
};

}  // namespace jvmwatch
