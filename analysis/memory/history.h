#pragma once

#include <array>
#include <deque>
#include <optional>

#include "analysis/gc/gc_model.h"
#include "analysis/memory/series.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// The GC activity in a recent window.
struct GcPressure {
  Duration window{};  // Includes the pauses
  double pause_fraction = 0;
  int64_t pause_count = 0;
  int64_t min_heap_bytes = 0;
};

// The usage of each resource over a run, built from its events in bounded memory.
class History {
 public:
  void add_event(const v1::Event& event);
  // For a period whose events have been deleted. It must precede the events that are added.
  void add_interval(const v1::HistoryInterval& interval);

  // For memory outside the JVM's pools, which no event reports.
  void add_native_usage(int64_t bytes) { series_[v1::RESOURCE_NATIVE].add_point(now(), bytes); }

  // Ends at the last collection, with GcModel's live set.
  Series compute_live_set() const;
  // The heap size against which the live set's occupancy is measured. Once the live set exceeds the old generation,
  // every collection is a full one, so that point counts as kCriticalOccupancy.
  double compute_heap_capacity(double max_heap_bytes) const;
  GcPressure compute_gc_pressure() const;

  // The failures in the last kRecentFailureWindow, oldest first.
  std::vector<v1::RelatedFailure> list_recent_failures() const;

  int64_t count_old_collections_since(MutatorTime time) const;
  int64_t count_collections_since(MutatorTime time) const;  // Saturates at 8

  const Series& get_series(v1::Resource resource) const { return series_.at(resource); }
  MutatorTime get_last_collection_time() const { return last_collection_time_; }
  const v1::Sample& get_last_sample() const { return last_sample_; }

  // Each is as of the latest event.
  Uptime get_uptime() const { return uptime_; }
  Duration get_mutator_duration() const { return uptime_.time_since_epoch() - total_pause_duration_; }
  MutatorTime now() const { return MutatorTime(get_mutator_duration()); }

 private:
  // The GC totals at one Sample event.
  struct Checkpoint {
    Uptime uptime;
    Duration total_pause_duration;
    int64_t pause_count;
    int64_t min_heap_bytes;  // Since the previous checkpoint
  };

  struct FailureGroup {
    Uptime last_uptime;
    v1::RelatedFailure failure;
  };

  void add_sample(const v1::Sample& sample);
  void add_collection(int64_t live_bytes, bool is_old_collection);
  void add_failure(const v1::Event& event);
  void add_heap_usage(int64_t bytes);

  Uptime uptime_;
  Duration total_pause_duration_{};
  int64_t pause_count_ = 0;
  std::array<Series, v1::Resource_ARRAYSIZE> series_;
  v1::Sample last_sample_;
  std::deque<Checkpoint> checkpoints_;
  int64_t min_heap_bytes_ = INT64_MAX;  // Since the last checkpoint
  std::deque<MutatorTime> collection_times_, old_collection_times_;
  MutatorTime last_collection_time_;
  GcModel gc_model_;
  std::optional<int64_t> live_bytes_;
  std::vector<FailureGroup> failure_groups_;
};

}  // namespace jvmwatch
