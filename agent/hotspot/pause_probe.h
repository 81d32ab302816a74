#pragma once

#include <array>
#include <optional>
#include <vector>

#include "agent/hotspot/g1_mixed.h"
#include "agent/hotspot/heap_pools.h"
#include "base/time.h"

namespace jvmwatch {

// The values read during one GC safepoint. Fixed in size, so that filling it in allocates nothing.
struct RawPause {
  static constexpr int64_t kUnknown = -1;
  using PoolBytes = std::array<int64_t, HeapPools::kMaxPools>;

  MonotonicTime start_time;
  MonotonicTime end_time;
  std::optional<Duration> cpu_time;
  PoolBytes before{}, after{}, committed{};
  int64_t metaspace_after = kUnknown;
  std::array<char, 48> cause{};
  // A safepoint may contain several collections, up to JDK 21. With none it is a phase of a concurrent cycle.
  int young_collections = 0;
  int full_collections = 0;
  Duration young_duration{};
  Duration last_full_duration{};
  bool is_mixed = false;
  bool is_skipped = false;  // The JVM posted a pause, but did no GC work
  bool ends_marking = false;
  bool is_minor_cycle = false;
  int64_t tenuring_threshold = kUnknown;
  std::array<int64_t, 15> survivors_by_age{};
};

struct TimedPause {
  MonotonicTime start_time;
  v1::GcPause pause;
};

// JVMTI reports only the start and end of a pause. This derives its kind and sizes from the JVM's memory.
class PauseProbe {
 public:
  PauseProbe(const Jvm& jvm, const PerfCounters& counters, const HeapPools& pools);

  // On the VM thread, inside the pause. They only read memory and clocks.
  void on_pause_start(MonotonicTime now);
  const RawPause& on_pause_end();

  // On any thread: returns one element for each pause that the JVM's GC log would show.
  std::vector<TimedPause> describe_pauses(const RawPause& raw) const;

  // The collector, kind and cause of the pauses that this JVM has under ordinary load, and when its heap is full.
  std::vector<v1::GcPause> list_common_pauses() const;

 private:
  struct Counts {
    int64_t total = 0, total_full = 0;  // From CollectedHeap
    int64_t young = 0, full = 0;        // From the performance counters, as is young_duration
    Duration young_duration{};
  };

  enum class G1Phase { kAborted, kRemark, kCleanup };

  Counts read_counts() const;
  void read_pools(RawPause::PoolBytes& pool_bytes, Gauge HeapPool::* size) const;
  bool read_cause(std::string_view buffer);
  void count_collections(const Counts& now);
  bool is_skipped_pause();
  void track_g1_marking();
  bool is_shenandoah_full_collection() const;
  std::string get_collector_name(const RawPause& raw, v1::PauseKind kind) const;
  v1::GcPause describe_pause(const RawPause& raw, v1::PauseKind kind, bool is_first, bool is_last) const;

  const HeapPools& pools_;
  const v1::Collector collector_;
  const int jdk_version_;
  const uintptr_t total_collections_address_, is_gc_active_address_;
  const Gauge young_count_, young_nanos_, full_count_, full_entry_, full_exit_, threshold_, metaspace_, thread_count_;
  const Gauge phase_count_;
  const std::string_view cause_, last_cause_;
  std::vector<Gauge> ages_;
  std::optional<G1MixedDetector> g1_;

  RawPause raw_;
  Counts before_, before_previous_pause_;
  int64_t previous_phase_count_ = 0;
  bool was_gc_active_at_start_ = false;
  G1Phase next_g1_phase_ = G1Phase::kRemark;
  std::optional<ProcessCpuTime> start_cpu_time_;
};

}  // namespace jvmwatch
