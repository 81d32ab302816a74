#pragma once

#include <optional>

#include "analysis/gc/gc_model.h"
#include "analysis/gc/pools.h"
#include "jvmwatch/v1/history.pb.h"

namespace jvmwatch {

// The period from the start of `event` to its end, which differ only for a pause.
v1::Period get_event_period(const v1::Event& event);

// Whether `interval` or an earlier interval of the same run includes `event`.
bool is_event_counted(const v1::Event& event, const v1::HistoryInterval& interval);

// Summarizes a run's events, which must be added in order, as contiguous intervals.
class IntervalBuilder {
 public:
  void add_event(const v1::Event& event);

  // The interval since the last call of take_interval(). It has no period until an event is added.
  const v1::HistoryInterval& get_interval() const { return interval_; }
  v1::HistoryInterval take_interval();

 private:
  void start_interval(const v1::Period& event_period);
  void add_pause(const v1::GcPause& pause);
  void add_collection(const v1::Event& event, const PoolChanges& pools);
  void add_sample(const v1::Sample& sample);

  v1::HistoryInterval interval_;
  std::optional<v1::Period> previous_period_;
  int64_t last_pause_uptime_nanos_ = 0, last_cycle_uptime_nanos_ = 0;
  GcModel gc_model_;
};

}  // namespace jvmwatch
