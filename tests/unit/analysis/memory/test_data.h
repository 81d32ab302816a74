#pragma once

#include <random>
#include <vector>

#include "analysis/memory/history.h"
#include "base/units.h"

namespace jvmwatch {

constexpr Duration kWeek = std::chrono::weeks(1);
constexpr double kSampleWeight = kMiB;

// Allocation times are uniform between the mutator times `start` and `end`. A sample is freed if `lifetime` is
// nonzero and expires before `end`.
inline std::vector<WeightedSample> generate_samples(Duration start, Duration end, int count, unsigned seed,
                                                    Duration lifetime = {}) {
  std::mt19937_64 random(seed);
  std::vector<WeightedSample> samples;
  for (int i = 0; i < count; ++i) {
    const auto time = from_nanos<MutatorTime>(std::uniform_int_distribution(to_nanos(start), to_nanos(end))(random));
    const bool is_freed = lifetime > 0s && time + lifetime < MutatorTime(end);
    samples.push_back(
        {time, is_freed ? time + lifetime : WeightedSample::kNotFreed, kSampleWeight, kSampleWeight * kSampleWeight});
  }
  return samples;
}

// Adds a pause that starts at `uptime`, and an empty Sample event at its end.
inline void add_pause(History& history, Duration uptime, Duration duration, v1::PauseKind kind, int64_t bytes_after) {
  v1::Event event;
  event.set_uptime_nanos(to_nanos(uptime));
  event.mutable_gc_pause()->set_duration_nanos(to_nanos(duration));
  event.mutable_gc_pause()->set_kind(kind);
  v1::PoolChange& pool = *event.mutable_gc_pause()->add_pools();
  pool.set_role(v1::POOL_ROLE_OLD);
  pool.set_after_bytes(bytes_after);
  history.add_event(event);
  event.mutable_sample();
  event.set_uptime_nanos(to_nanos(uptime + duration));
  history.add_event(event);
}

}  // namespace jvmwatch
