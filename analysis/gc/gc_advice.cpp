#include "analysis/gc/gc_advice.h"

#include <algorithm>
#include <format>

#include "analysis/gc/pools.h"
#include "base/time.h"
#include "base/units.h"
#include "proto/finding_list.h"

namespace jvmwatch {
namespace {

// Fewer pauses are too small a sample for sizing advice.
constexpr int64_t kMinPauseCount = 10;
constexpr double kHighOverhead = 0.05;
constexpr Duration kLongPauseDuration = 200ms;

bool is_explicit(const v1::PauseStatistics& row) { return row.cause() == "System.gc()"; }
bool is_for_metaspace(const v1::PauseStatistics& row) {
  return row.cause().starts_with("Metadata GC") || row.cause() == "Last ditch collection";
}

// Requested by code or a tool, or caused by a non-heap pool, so no heap size would have prevented it.
bool is_unrelated_to_heap_size(const v1::PauseStatistics& row) {
  for (const char* prefix : {"Heap ", "JvmtiEnv", "Diagnostic", "WhiteBox", "CodeCache", "G1 Periodic"}) {
    if (row.cause().starts_with(prefix)) return true;
  }
  return is_explicit(row) || is_for_metaspace(row);
}

struct PauseTotals {
  int64_t count = 0, full_count = 0;
  Duration total_duration{}, max_duration{};
};

std::string format_pauses(const PauseTotals& pauses) {
  if (pauses.count == 1) return "1 pause of " + format_duration(pauses.total_duration);
  return std::format("{} pauses (total {}, maximum {})", format_count(pauses.count),
                     format_duration(pauses.total_duration), format_duration(pauses.max_duration));
}

std::string format_pauses(const v1::PhaseStatistics& pauses) {
  return format_pauses(PauseTotals{.count = pauses.count(),
                                   .total_duration = from_nanos(pauses.total_nanos()),
                                   .max_duration = from_nanos(pauses.max_nanos())});
}

// Not every log has the limit. A heap that an old collection leaves this full has reached it, or it would have grown.
double estimate_max_heap_bytes(const v1::GcReport& report) {
  if (report.run().max_heap_bytes() > 0 || is_concurrent(report.run().collector()))
    return report.run().max_heap_bytes();
  return report.live_set().measured_bytes() >= 0.7 * report.peak_committed_bytes() ? report.peak_committed_bytes() : 0;
}

class GcAdvisor {
 public:
  explicit GcAdvisor(const v1::GcReport& report)
      : report_(report),
        collector_(report.run().collector()),
        max_heap_bytes_(estimate_max_heap_bytes(report)),
        window_(from_nanos(report.has_log() ? report.log().covered_nanos()
                                            : report.end_uptime_nanos() - report.start_uptime_nanos())),
        allocation_pauses_(sum_pauses_if([](const auto& row) { return !is_unrelated_to_heap_size(row); })),
        overhead_(window_ > 0s ? 1.0 * allocation_pauses_.total_duration / window_ : 0) {}

  std::vector<v1::Finding> run_checks() {
    const bool is_too_small = check_heap_too_small();
    check_concurrent_failure();
    check_explicit_gc();
    check_metaspace();
    check_humongous();
    check_cpu_times();
    check_time_to_safepoint();
    if (!is_too_small) {
      check_promotion();
      check_throughput();
      check_latency();
      check_heap_too_large();
    }
    return findings_.take();
  }

 private:
  template <typename Predicate>
  PauseTotals sum_pauses_if(Predicate is_selected) const {
    PauseTotals pauses;
    for (const v1::PauseStatistics& row : report_.by_cause()) {
      if (!is_selected(row)) continue;
      pauses.count += row.count();
      pauses.full_count += row.kind() == v1::PAUSE_KIND_FULL ? row.count() : 0;
      pauses.total_duration += from_nanos(row.total_nanos());
      pauses.max_duration = std::max(pauses.max_duration, from_nanos(row.max_nanos()));
    }
    return pauses;
  }

  bool is_concurrent() const { return jvmwatch::is_concurrent(collector_); }

  bool check_heap_too_small() {
    const v1::LiveSetTrend& live_set = report_.live_set();
    const double fraction = max_heap_bytes_ > 0 ? live_set.measured_bytes() / max_heap_bytes_ : 0;
    // Serial and Parallel give the old generation two thirds of the heap.
    const bool is_under_pressure =
        fraction >= 0.6 && overhead_ >= kHighOverhead && allocation_pauses_.count >= kMinPauseCount;
    if (!is_under_pressure && (fraction < 0.85 || live_set.old_collections() < 2)) return false;
    const bool is_growing = live_set.bytes_per_second() * to_seconds(window_) > 0.2 * max_heap_bytes_;
    findings_.add(
        "heap_too_small", overhead_ >= 0.5 || fraction >= 0.9 ? v1::SEVERITY_CRITICAL : v1::SEVERITY_WARNING,
        "The heap is too small for its live set",
        std::format("The live set is {} of {} ({:.0f}%){}{}.", format_bytes(live_set.measured_bytes()),
                    format_bytes(max_heap_bytes_), 100 * fraction,
                    is_growing ? ", up from " + format_bytes(live_set.first_bytes()) : "",
                    overhead_ > 0 ? std::format(", and pauses take {:.1f}% of the time", 100 * overhead_) : ""),
        std::format("{}et -Xmx{}m, about 2.5 times the live set.",
                    is_growing ? "Rule out a leak with `jvmwatch report`, then s" : "S",
                    5 * live_set.measured_bytes() / 2 / static_cast<int64_t>(kMiB)));
    return true;
  }

  void check_concurrent_failure() {
    if (collector_ == v1::COLLECTOR_SERIAL || collector_ == v1::COLLECTOR_PARALLEL ||
        collector_ == v1::COLLECTOR_UNKNOWN)
      return;
    const PauseTotals failures = sum_pauses_if([&](const auto& row) {
      if (is_concurrent() && row.cause().starts_with("Allocation ") && row.cause() != "Allocation Rate") return true;
      return row.kind() == v1::PAUSE_KIND_FULL && !is_unrelated_to_heap_size(row);
    });
    const char* earlier_start_flag = collector_ == v1::COLLECTOR_G1    ? "a lower -XX:InitiatingHeapOccupancyPercent"
                                     : collector_ == v1::COLLECTOR_CMS ? "a lower -XX:CMSInitiatingOccupancyFraction"
                                                                       : "a lower -XX:SoftMaxHeapSize";
    if (const v1::PhaseStatistics& stalls = report_.allocation_stalls(); failures.count > 0 || stalls.count() > 0) {
      const std::string effect =
          stalls.count() > 0
              ? std::format("{} (total {}, maximum {})", format_count(stalls.count(), "allocation stall"),
                            format_duration(from_nanos(stalls.total_nanos())),
                            format_duration(from_nanos(stalls.max_nanos())))
              : format_pauses(failures) + (is_concurrent() ? " and stalled allocating threads" : "");
      findings_.add(
          "concurrent_mode_failure", v1::SEVERITY_WARNING, "The concurrent collector fell behind",
          std::format("The heap filled before a concurrent cycle could free it, which led to {}.", effect),
          std::format("Raise -Xmx or -XX:ConcGCThreads, or start cycles earlier with {}.", earlier_start_flag));
    }
    if (report_.evacuation_failures() > 0) {
      findings_.add("evacuation_failure", v1::SEVERITY_WARNING, "G1 had no free regions to evacuate objects to",
                    std::format("In {} of its young or mixed pauses, the surviving objects exceeded the free space.",
                                format_count(report_.evacuation_failures())),
                    "Raise -Xmx or -XX:G1ReservePercent, and leave the young generation's size to G1.");
    }
  }

  void check_explicit_gc() {
    const PauseTotals pauses = sum_pauses_if(is_explicit);
    if (pauses.count == 0) return;
    const bool can_be_concurrent = collector_ == v1::COLLECTOR_G1 || collector_ == v1::COLLECTOR_CMS;
    findings_.add(
        "explicit_gc", pauses.full_count > 1 ? v1::SEVERITY_WARNING : v1::SEVERITY_NOTE, "Code calls System.gc()",
        std::format("It caused {}, {:.0f}% of all pause time.", format_pauses(pauses),
                    100.0 * pauses.total_duration / std::max(1ns, from_nanos(report_.pauses().total_nanos()))),
        std::format("Remove the call{}. RMI calls it every hour, and NIO when direct memory is "
                    "low, so -XX:+DisableExplicitGC is a risk.",
                    can_be_concurrent && pauses.full_count > 0 ? ", or set -XX:+ExplicitGCInvokesConcurrent" : ""));
  }

  void check_metaspace() {
    const PauseTotals pauses = sum_pauses_if(is_for_metaspace);
    if (pauses.count == 0) return;
    findings_.add(
        "metaspace_gc", pauses.full_count > 1 ? v1::SEVERITY_WARNING : v1::SEVERITY_NOTE,
        "Metaspace growth triggers collections", std::format("It caused {}.", format_pauses(pauses)),
        "If they end after start-up, set -XX:MetaspaceSize above the typical usage. If they continue, classes are "
        "being generated: `jvmwatch heap` lists their loaders.");
  }

  void check_humongous() {
    const PauseTotals pauses = sum_pauses_if([](const auto& row) { return row.cause() == "G1 Humongous Allocation"; });
    if (pauses.count < 3) return;
    const double fraction = static_cast<double>(pauses.count) / report_.pauses().count();
    findings_.add("humongous_allocation", fraction >= 0.1 ? v1::SEVERITY_WARNING : v1::SEVERITY_NOTE,
                  "Humongous objects trigger collections",
                  std::format("Objects of half a G1 region or more caused {}, {:.0f}% of all pauses.",
                              format_pauses(pauses), 100 * fraction),
                  "Set -XX:G1HeapRegionSize to over twice their size, or reuse or split the large arrays.");
  }

  void check_cpu_times() {
    const v1::GcCpuTimes& times = report_.cpu_times();
    // Any host delays a short pause now and then.
    const auto is_significant = [&](const v1::PhaseStatistics& pauses) {
      return from_nanos(pauses.max_nanos()) >= 1s ||
             (pauses.count() >= 3 && pauses.total_nanos() >= times.real_nanos() / 10);
    };
    if (is_significant(times.starved())) {
      findings_.add(
          "gc_cpu_starvation", v1::SEVERITY_WARNING, "GC threads wait for the CPU or the disk",
          std::format("In {}, real time was at least twice the user and system time together.",
                      format_pauses(times.starved())),
          "In a container, check nr_throttled in cpu.stat, then raise the CPU limit or lower "
          "-XX:ParallelGCThreads. Otherwise look for swapping, an overloaded host, or a slow disk under the GC log.");
    }
    if (is_significant(times.high_system())) {
      findings_.add("gc_system_time", v1::SEVERITY_WARNING, "GC threads spend their time in the kernel",
                    std::format("In {}, system time exceeded user time.", format_pauses(times.high_system())),
                    "Check for swapping (vmstat) and for the compaction of transparent huge pages. If the heap was "
                    "growing, set -Xms to -Xmx and add -XX:+AlwaysPreTouch.");
    }
  }

  void check_time_to_safepoint() {
    const v1::PhaseStatistics& times = report_.safepoints().time_to_safepoint();
    const Duration max_duration = from_nanos(times.max_nanos());
    if (max_duration <= kLongPauseDuration) return;
    findings_.add(
        "slow_safepoint", max_duration > 1s ? v1::SEVERITY_WARNING : v1::SEVERITY_NOTE,
        "Threads are slow to reach a safepoint",
        std::format("Stopping them took up to {}, and {} in total. That adds to the pauses.",
                    format_duration(max_duration), format_duration(from_nanos(times.total_nanos()))),
        "-XX:+SafepointTimeout -XX:SafepointTimeoutDelay=200 names the late threads. The usual causes are long "
        "counted loops, copies of large arrays, page faults and CPU throttling.");
  }

  void check_promotion() {
    const double promoted_bytes = report_.promoted_bytes();
    const double dead_promoted_bytes = promoted_bytes - std::max<int64_t>(0, report_.old_growth_bytes());
    const double allocation_rate = report_.allocation_bytes_per_second();
    const double fraction = allocation_rate > 0 ? report_.promotion_bytes_per_second() / allocation_rate : 0;
    // Promoted objects that stay live, such as the entries of a filling cache, were not promoted prematurely.
    if (!report_.has_old_growth_bytes() || allocation_pauses_.count < kMinPauseCount) return;
    if (fraction < 0.1 || dead_promoted_bytes < promoted_bytes / 2) return;
    const std::string threshold_text =
        report_.has_mean_tenuring_threshold()
            ? std::format(" The tenuring threshold averaged {:.1f} collections.", report_.mean_tenuring_threshold())
            : "";
    findings_.add("premature_promotion", v1::SEVERITY_WARNING, "Short-lived objects are promoted",
                  std::format("{:.0f}% of allocated bytes reach the old generation ({}/s), where {} of the {} "
                              "promoted have become garbage.{}",
                              100 * fraction, format_bytes(report_.promotion_bytes_per_second()),
                              format_bytes(dead_promoted_bytes), format_bytes(promoted_bytes), threshold_text),
                  collector_ == v1::COLLECTOR_G1
                      ? "Let the young generation grow: raise -Xmx or -XX:MaxGCPauseMillis, and remove any -Xmn."
                      : "Enlarge the young generation (-Xmn) and its survivor spaces (a lower -XX:SurvivorRatio).");
  }

  void check_throughput() {
    if (overhead_ < kHighOverhead || allocation_pauses_.count < kMinPauseCount) return;
    const bool has_faster_collector = collector_ != v1::COLLECTOR_PARALLEL;
    findings_.add(
        "low_throughput", v1::SEVERITY_WARNING, "GC overhead is high",
        std::format("{} took {:.1f}% of {}, one every {}.", format_pauses(allocation_pauses_), 100 * overhead_,
                    format_duration(window_), format_duration(Seconds(window_) / allocation_pauses_.count)),
        std::format("A larger heap makes them rarer, and so does allocating less.{}",
                    has_faster_collector ? " If throughput matters more than latency, "
                                           "-XX:+UseParallelGC usually has the lowest overhead."
                                         : ""));
  }

  void check_latency() {
    // Uses p90: a single long pause is more often caused by the host than by the collector.
    const PauseTotals long_pauses = sum_pauses_if([](const auto& row) {
      return !is_unrelated_to_heap_size(row) && from_nanos(row.p90_nanos()) > kLongPauseDuration;
    });
    if (long_pauses.count < 2 || is_concurrent()) return;
    findings_.add("long_pauses", long_pauses.max_duration > 1s ? v1::SEVERITY_WARNING : v1::SEVERITY_NOTE,
                  "Pauses are long",
                  std::format("At least a tenth of {} stopped the application for over {}.", format_pauses(long_pauses),
                              format_duration(kLongPauseDuration)),
                  collector_ == v1::COLLECTOR_G1
                      ? "If latency matters more than throughput, lower -XX:MaxGCPauseMillis, or use ZGC (JDK 17+), "
                        "which costs more CPU and memory."
                      : "If latency matters more than throughput, use -XX:+UseG1GC, or ZGC (JDK 17+).");
  }

  void check_heap_too_large() {
    const double peak_used_bytes = report_.peak_after_gc_bytes(), committed_bytes = report_.peak_committed_bytes();
    if (peak_used_bytes == 0 || allocation_pauses_.count < kMinPauseCount || overhead_ >= kHighOverhead) return;
    if (committed_bytes < 512 * kMiB || peak_used_bytes > 0.1 * committed_bytes) return;
    findings_.add("heap_too_large", v1::SEVERITY_NOTE, "The heap is far larger than it needs to be",
                  std::format("The JVM committed {} for it, and in {} no collection left more than {}.",
                              format_bytes(committed_bytes), format_duration(window_), format_bytes(peak_used_bytes)),
                  std::format("If that included the peak load, -Xmx{}m is enough, at the cost of more frequent pauses.",
                              std::max<int64_t>(128, 4 * peak_used_bytes / kMiB)));
  }

  const v1::GcReport& report_;
  v1::Collector collector_;
  double max_heap_bytes_;
  Duration window_;
  PauseTotals allocation_pauses_;  // Those that depend on the heap size
  double overhead_;                // The fraction of `window_` spent in `allocation_pauses_`
  FindingList findings_;
};

}  // namespace

std::vector<v1::Finding> find_gc_problems(const v1::GcReport& report) { return GcAdvisor(report).run_checks(); }

}  // namespace jvmwatch
