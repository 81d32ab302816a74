#include "agent/hotspot/pause_probe.h"

#include <algorithm>
#include <format>

namespace jvmwatch {
namespace {

constexpr int64_t kUnknown = RawPause::kUnknown;

int64_t read_gauge(const Gauge& gauge) { return gauge ? gauge() : kUnknown; }

}  // namespace

// The counters' ticks are nanoseconds on Linux.
PauseProbe::PauseProbe(const Jvm& jvm, const PerfCounters& counters, const HeapPools& pools)
    : pools_(pools),
      collector_(jvm.get_collector()),
      jdk_version_(jvm.version),
      total_collections_address_(
          jvm.structs.resolve_path("Universe::_collectedHeap > CollectedHeap::_total_collections")),
      is_gc_active_address_(jvm.structs.resolve_path("Universe::_collectedHeap > CollectedHeap::_is_gc_active")),
      young_count_(make_counter_gauge(counters, "sun.gc.collector.0.invocations")),
      young_nanos_(make_counter_gauge(counters, "sun.gc.collector.0.time")),
      full_count_(make_counter_gauge(counters, "sun.gc.collector.1.invocations")),
      full_entry_(make_counter_gauge(counters, "sun.gc.collector.1.lastEntryTime")),
      full_exit_(make_counter_gauge(counters, "sun.gc.collector.1.lastExitTime")),
      threshold_(make_counter_gauge(counters, "sun.gc.policy.tenuringThreshold")),
      metaspace_(collector_ == v1::COLLECTOR_SHENANDOAH ? Gauge()
                                                        : make_counter_gauge(counters, "sun.gc.metaspace.used")),
      thread_count_(make_counter_gauge(counters, "java.threads.live")),
      phase_count_(make_counter_gauge(counters, "sun.gc.collector.2.invocations")),
      cause_(counters.get_string_buffer("sun.gc.cause")),
      last_cause_(counters.get_string_buffer("sun.gc.lastCause")) {
  for (size_t age = 1; age <= raw_.survivors_by_age.size(); ++age) {
    Gauge bytes = make_counter_gauge(counters, std::format("sun.gc.generation.0.agetable.bytes.{:02}", age));
    if (bytes) ages_.push_back(std::move(bytes));
  }
  if (collector_ == v1::COLLECTOR_G1) g1_.emplace(jvm.structs, pools);
  before_ = read_counts();
  previous_phase_count_ = read_gauge(phase_count_);
}

PauseProbe::Counts PauseProbe::read_counts() const {
  Counts counts{.young = read_gauge(young_count_),
                .full = read_gauge(full_count_),
                .young_duration = from_nanos(read_gauge(young_nanos_))};
  if (total_collections_address_ != 0) {
    counts.total = read_volatile<uint32_t>(total_collections_address_);
    // Absent from VMStructs, but the next field in every JDK.
    counts.total_full = read_volatile<uint32_t>(total_collections_address_ + sizeof(uint32_t));
  }
  return counts;
}

void PauseProbe::read_pools(RawPause::PoolBytes& pool_bytes, Gauge HeapPool::* size) const {
  std::ranges::transform(pools_.get_pools(), pool_bytes.begin(),
                         [size](const HeapPool& pool) { return read_gauge(pool.*size); });
}

bool PauseProbe::read_cause(std::string_view buffer) {
  const std::string_view cause = buffer.substr(0, buffer.find('\0'));
  if (cause.empty() || cause == "No GC") return false;
  cause.copy(raw_.cause.data(), raw_.cause.size() - 1);
  return true;
}

void PauseProbe::on_pause_start(MonotonicTime now) {
  // The kernel sums the process's CPU time thread by thread. With thousands of threads, that would lengthen a short
  // pause.
  const int64_t thread_count = read_gauge(thread_count_);
  const bool is_cpu_time_cheap = thread_count < 500 || raw_.end_time - raw_.start_time > thread_count * 2us;
  start_cpu_time_ = is_cpu_time_cheap ? std::optional(ProcessCpuClock::now()) : std::nullopt;
  raw_ = {.start_time = now};
  before_previous_pause_ = std::exchange(before_, read_counts());
  read_pools(raw_.before, &HeapPool::used);
  read_cause(cause_);
  was_gc_active_at_start_ = is_gc_active_address_ == 0 || read_volatile<bool>(is_gc_active_address_);
  if (g1_) g1_->on_pause_start();
}

// A degenerated or full collection is Shenandoah's response to a failed allocation, and up to JDK 25 the only pause
// that frees memory. From JDK 26 on, a concurrent cycle can do both, but collections are counted when they start. Of a
// cycle's pauses, only the first follows such a count, and it is short and frees nothing.
bool PauseProbe::is_shenandoah_full_collection() const {
  const bool is_allocation_failure = std::string_view(raw_.cause.data()).contains("Allocation Failure");
  const Duration cost = raw_.cpu_time.value_or(MonotonicClock::now() - raw_.start_time);
  if (jdk_version_ < 26) {
    // On JDK 25 the concurrent cycle after a degenerated one can keep its cause. Its pauses do not trace the heap.
    const bool is_brief = jdk_version_ == 25 && cost < 1ms;
    return (is_allocation_failure && !is_brief) || raw_.after[0] < raw_.before[0];
  }
  if (before_.total_full != before_previous_pause_.total_full) return true;
  return is_allocation_failure && before_.total != before_previous_pause_.total &&
         (raw_.after[0] != raw_.before[0] || cost > 5ms);
}

void PauseProbe::count_collections(const Counts& now) {
  if (collector_ == v1::COLLECTOR_ZGC) {
    raw_.is_minor_cycle = now.young != before_.young;
  } else if (collector_ == v1::COLLECTOR_SHENANDOAH) {
    raw_.full_collections = is_shenandoah_full_collection() ? 1 : 0;
  } else if (young_count_) {
    raw_.young_collections = static_cast<int>(now.young - before_.young);
    raw_.young_duration = now.young_duration - before_.young_duration;
    // CMS on JDK 8 counts its concurrent phases among the full collections.
    raw_.full_collections = now.total_full == before_.total_full ? 0 : static_cast<int>(now.full - before_.full);
    // On JDK 8, Serial and CMS log a young collection that turns into a full one as one.
    if (jdk_version_ == 8 && collector_ != v1::COLLECTOR_PARALLEL && raw_.full_collections > 0)
      raw_.young_collections = 0;
    raw_.last_full_duration = from_nanos(read_gauge(full_exit_) - read_gauge(full_entry_));
  } else if (now.total_full != before_.total_full) {
    raw_.full_collections = 1;
  } else {
    // G1 counts its marking pauses as collections, but they leave eden and the survivors as they are.
    const bool has_evacuated = !g1_ || raw_.after[0] != raw_.before[0] || raw_.after[1] != raw_.before[1];
    raw_.young_collections = now.total != before_.total && has_evacuated ? 1 : 0;
  }
}

// For a pause without a collection. A failed metaspace allocation is always posted as a pause, even if its retry
// succeeds or it leaves the work to a concurrent cycle. So is a collection that a JNI critical region prevents. The JVM
// logs neither.
bool PauseProbe::is_skipped_pause() {
  if (collector_ == v1::COLLECTOR_SERIAL || collector_ == v1::COLLECTOR_PARALLEL) return true;
  // These post their concurrent phases after they have marked the collector as active.
  if (collector_ == v1::COLLECTOR_CMS || (g1_ && jdk_version_ == 8)) return !was_gc_active_at_start_;
  return g1_ && phase_count_ && std::exchange(previous_phase_count_, phase_count_()) == phase_count_();
}

// Remark and cleanup pauses alternate, and JDK 8 reports only the first. A full collection aborts the cycle, whose next
// pause may already be queued; a new cycle starts with a young pause.
void PauseProbe::track_g1_marking() {
  if (raw_.full_collections > 0) {
    next_g1_phase_ = G1Phase::kAborted;
  } else if (raw_.young_collections > 0) {
    if (raw_.is_mixed || next_g1_phase_ == G1Phase::kAborted) next_g1_phase_ = G1Phase::kRemark;
  } else if (!raw_.is_skipped && next_g1_phase_ != G1Phase::kAborted) {
    g1_->on_marking_pause();
    raw_.ends_marking = jdk_version_ == 8 || next_g1_phase_ == G1Phase::kCleanup;
    next_g1_phase_ = raw_.ends_marking ? G1Phase::kRemark : G1Phase::kCleanup;
  }
}

const RawPause& PauseProbe::on_pause_end() {
  if (start_cpu_time_) raw_.cpu_time = ProcessCpuClock::now() - *start_cpu_time_;
  read_pools(raw_.after, &HeapPool::used);
  read_pools(raw_.committed, &HeapPool::committed);
  count_collections(read_counts());
  const bool has_collected = raw_.young_collections + raw_.full_collections > 0;
  // Some collectors set the cause after they report the start, and clear it before they report the end.
  if (raw_.cause[0] == '\0' && !read_cause(cause_) && has_collected) read_cause(last_cause_);
  if (has_collected) raw_.metaspace_after = read_gauge(metaspace_);
  if (raw_.young_collections > 0) {
    raw_.tenuring_threshold = read_gauge(threshold_);
    std::ranges::transform(ages_, raw_.survivors_by_age.begin(), read_gauge);
    raw_.is_mixed = g1_ && g1_->on_evacuation_end();
  }
  raw_.is_skipped = !has_collected && is_skipped_pause();
  if (g1_) track_g1_marking();
  raw_.end_time = MonotonicClock::now();
  return raw_;
}

std::string PauseProbe::get_collector_name(const RawPause& raw, v1::PauseKind kind) const {
  const bool young = kind == v1::PAUSE_KIND_YOUNG || kind == v1::PAUSE_KIND_MIXED;
  switch (collector_) {
    case v1::COLLECTOR_SERIAL:
    case v1::COLLECTOR_CMS:
      if (young) return pools_.get_pools()[0].name.starts_with("Par") ? "ParNew" : "Copy";
      return collector_ == v1::COLLECTOR_CMS ? "ConcurrentMarkSweep" : "MarkSweepCompact";
    case v1::COLLECTOR_PARALLEL:
      return young ? "PS Scavenge" : "PS MarkSweep";
    case v1::COLLECTOR_G1:
      if (young) return "G1 Young Generation";
      return kind == v1::PAUSE_KIND_FULL ? "G1 Old Generation" : "G1 Concurrent GC";
    case v1::COLLECTOR_ZGC:
      if (young_count_) return raw.is_minor_cycle ? "ZGC Minor Pauses" : "ZGC Major Pauses";
      return jdk_version_ < 17 ? "ZGC" : "ZGC Pauses";
    case v1::COLLECTOR_SHENANDOAH:
      return "Shenandoah Pauses";
    default:
      return "unknown";
  }
}

std::vector<v1::GcPause> PauseProbe::list_common_pauses() const {
  std::vector<v1::GcPause> pauses;
  const auto add_pause = [&](v1::PauseKind kind, const char* cause) {
    v1::GcPause& pause = pauses.emplace_back();
    pause.set_collector(get_collector_name({}, kind));
    pause.set_kind(kind);
    if (!cause_.empty()) pause.set_cause(cause);
  };
  switch (collector_) {
    case v1::COLLECTOR_G1:
      add_pause(v1::PAUSE_KIND_YOUNG, "G1 Evacuation Pause");
      if (jdk_version_ < 17) {
        add_pause(v1::PAUSE_KIND_FULL, jdk_version_ == 8 ? "Allocation Failure" : "G1 Evacuation Pause");
      } else {
        add_pause(v1::PAUSE_KIND_FULL, "G1 Compaction Pause");
      }
      break;
    case v1::COLLECTOR_PARALLEL:
    case v1::COLLECTOR_SERIAL:
    case v1::COLLECTOR_CMS:
      add_pause(v1::PAUSE_KIND_YOUNG, "Allocation Failure");
      add_pause(v1::PAUSE_KIND_FULL, "Allocation Failure");
      break;
    case v1::COLLECTOR_SHENANDOAH:
      add_pause(v1::PAUSE_KIND_FULL, "Allocation Failure");
      return pauses;
    default:
      return pauses;
  }
  add_pause(v1::PAUSE_KIND_FULL, "System.gc()");
  return pauses;
}

// Nothing is read between the collections of one safepoint, so only the first has before_bytes and the last
// after_bytes.
v1::GcPause PauseProbe::describe_pause(const RawPause& raw, v1::PauseKind kind, bool is_first, bool is_last) const {
  v1::GcPause pause;
  pause.set_kind(kind);
  pause.set_collector(get_collector_name(raw, kind));
  pause.set_cause(raw.cause.data());
  if (g1_ && kind == v1::PAUSE_KIND_CONCURRENT_PHASE) pause.set_ends_marking(raw.ends_marking);
  if (is_last && raw.cpu_time) pause.set_cpu_nanos(to_nanos(*raw.cpu_time));
  for (size_t i = 0; i < pools_.get_pools().size(); ++i) {
    if (raw.before[i] == kUnknown) continue;
    v1::PoolChange& pool = *pause.add_pools();
    pool.set_name(pools_.get_pools()[i].name);
    pool.set_role(pools_.get_pools()[i].role);
    if (is_first) pool.set_before_bytes(raw.before[i]);
    if (is_last) pool.set_after_bytes(raw.after[i]);
    if (is_last && raw.committed[i] != kUnknown) pool.set_committed_bytes(raw.committed[i]);
  }
  if (is_last && raw.metaspace_after != kUnknown) {
    v1::PoolChange& pool = *pause.add_pools();
    pool.set_name("Metaspace");
    pool.set_role(v1::POOL_ROLE_METASPACE);
    pool.set_after_bytes(raw.metaspace_after);
  }
  if (is_first && raw.tenuring_threshold != kUnknown) {
    pause.set_tenuring_threshold(static_cast<int32_t>(raw.tenuring_threshold));
    pause.mutable_survivor_bytes_by_age()->Add(raw.survivors_by_age.begin(),
                                               raw.survivors_by_age.begin() + ages_.size());
  }
  return pause;
}

std::vector<TimedPause> PauseProbe::describe_pauses(const RawPause& raw) const {
  std::vector<v1::PauseKind> kinds(raw.young_collections, raw.is_mixed ? v1::PAUSE_KIND_MIXED : v1::PAUSE_KIND_YOUNG);
  kinds.insert(kinds.end(), raw.full_collections, v1::PAUSE_KIND_FULL);
  if (kinds.empty() && !raw.is_skipped) kinds.push_back(v1::PAUSE_KIND_CONCURRENT_PHASE);

  std::vector<TimedPause> pauses;
  MonotonicTime start = raw.start_time;
  for (size_t i = 0; i < kinds.size(); ++i) {
    const bool is_last = i + 1 == kinds.size();
    MonotonicTime end = raw.end_time;
    if (!is_last)
      end = kinds[i] == v1::PAUSE_KIND_FULL ? raw.end_time - raw.last_full_duration : start + raw.young_duration;
    end = std::clamp(end, start, raw.end_time);
    pauses.push_back({start, describe_pause(raw, kinds[i], i == 0, is_last)});
    pauses.back().pause.set_duration_nanos(to_nanos(end - start));
    start = end;
  }
  return pauses;
}

}  // namespace jvmwatch
