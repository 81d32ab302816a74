#include <algorithm>
#include <cmath>
#include <format>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/heap_advice.h"
#include "analysis/memory/heap_verdict.h"
#include "analysis/memory/resource_text.h"

namespace jvmwatch {
namespace {

class RunningHeapVerdict : public HeapVerdict {
 public:
  using HeapVerdict::HeapVerdict;

  void choose_verdict() {
    // Running calls may hold any part of a heap that has free space.
    if (get_occupancy() >= kWarningOccupancy && try_report_operations()) return;
    std::ranges::stable_partition(candidates_, [](const HeapCandidate& candidate) {
      return !candidate.is_operation && is_growing(candidate.get_trend());
    });
    const Growth growth = classify_heap_growth();
    if (growth.kind == Growth::Kind::kNone && has_grown_between_snapshots()) {
      add_growth_evidence(get_top_candidate().get_trend());
      return set_warm_up_verdict(report_, live_set_trend_);
    }
    if (growth.kind == Growth::Kind::kNone) return report_healthy();
    if (growth.is_long_term()) select_long_term_suspect(growth.trend);
    if (!is_growing(live_set_trend_) || growth.is_long_term()) live_set_trend_ = growth.trend;
    if (!is_confirmed(growth.trend)) {
      report_.add_evidence(std::format("Surviving objects grew {}, but they may be uncollected garbage.",
                                       format_growth(v1::RESOURCE_HEAP, growth.trend)));
      report_.add_advice("Nothing yet. Request another report after the next old collection.");
      return set_verdict(report_, v1::VERDICT_INCONCLUSIVE, false);
    }
    add_growth_evidence(growth.trend);
    // A warning can wait for the second snapshot, which shows the holder with certainty.
    if (evidence_.base_report.trigger() == v1::TRIGGER_EARLY_WARNING && evidence_.needs_second_snapshot()) {
      return set_verdict(report_, v1::VERDICT_INCONCLUSIVE, false);
    }
    growth.is_leak() ? report_leak(growth) : set_warm_up_verdict(report_, growth.trend);
  }

 private:
  double get_occupancy() const { return used_bytes_ / evidence_.history.compute_heap_capacity(limit_bytes_); }

  // Judges the first candidate if it grows significantly, and otherwise the live set less the running calls.
  Growth classify_heap_growth() const {
    GrowthContext context{limit_bytes_, get_occupancy(), compute_min_growth_bytes(used_bytes_, limit_bytes_)};
    const HeapCandidate& top = get_top_candidate();
    if (!top.is_operation && top.get_trend().growth() >= context.min_growth) {
      context.is_unbounded = top.get_holder().unbounded();
      // The live set has no sampling error, so it shows more precisely whether the growth is slowing.
      v1::Trend trend = top.get_trend();
      const bool is_same_growth = std::abs(std::log2(1.0 * live_set_trend_.growth() / trend.growth())) <= 1;
      if (is_same_growth || live_set_trend_.slowing()) trend.set_slowing(live_set_trend_.slowing());
      return classify_growth(live_set_, trend, context);
    }
    for (const HeapCandidate& candidate : candidates_) {
      const bool is_transient = candidate.is_operation || (!evidence_.snapshot && candidate.is_softly_reachable());
      context.min_growth += is_transient ? candidate.bytes : 0;
    }
    return classify_growth(live_set_, live_set_trend_, context);
  }

  // Without samples, growth is measured only since the first snapshot. At that rate, it may be significant over the
  // run.
  bool has_grown_between_snapshots() const {
    const HeapCandidate& top = get_top_candidate();
    const double extrapolated_bytes = top.get_trend().growth_per_second() * to_seconds(run_duration_);
    return evidence_.objects.live_samples.empty() && top.get_holder().unbounded() && !top.is_operation &&
           std::min(extrapolated_bytes, top.bytes) >= compute_min_growth_bytes(used_bytes_, limit_bytes_);
  }

  // The rising part of a daily cycle can be larger than the leak beneath it.
  void select_long_term_suspect(const v1::Trend& trend) {
    const auto found = std::ranges::max_element(candidates_, {}, [&](const HeapCandidate& candidate) {
      const v1::Trend& own_trend = candidate.get_trend();
      return own_trend.growth() >= kMinExplainedFraction * trend.growth() ? get_duration(own_trend) : 0s;
    });
    if (found != candidates_.end()) move_to_top(*found);
  }

  // Promoted garbage counts as live until an old collection or a snapshot has examined it.
  bool is_confirmed(const v1::Trend& trend) const {
    if (evidence_.snapshot) return true;
    const auto& previous_report = evidence_.previous_report;
    if (previous_report && !get_top_candidate().suspect.holder().empty()) return true;
    const bool was_healthy =
        candidates_.empty() && previous_report && previous_report->verdict() == v1::VERDICT_HEALTHY;
    return !was_healthy && count_old_collections_during(trend) >= 2;
  }

  void report_leak(const Growth& growth) {
    const bool is_live_set_comparable = get_duration(live_set_trend_) >= get_duration(growth.trend) / 2;
    const double rate =
        std::max(growth.trend.growth_per_second(), is_live_set_comparable ? live_set_trend_.growth_per_second() : 0);
    report_.set_exhaustion_seconds(std::max(0.0, limit_bytes_ - used_bytes_) / rate);
    report_.add_evidence(
        std::format("At this rate the heap is full in {}.", format_duration(Seconds(report_.exhaustion_seconds()))));
    report_.add_advice("A larger -Xmx only delays the failure. " + format_leak_advice(get_top_candidate()));
    add_region_padding_evidence(evidence_, report_);
    const bool is_certain =
        get_duration(growth.trend) >= (get_top_candidate().get_holder().unbounded() ? kDailyPeriod : kWeeklyPeriod);
    if (!is_certain) report_.add_notes("A cache that has not reached its maximum size looks the same.");
    set_verdict(report_, v1::VERDICT_LEAK, is_certain);
  }

  void report_healthy() {
    if (live_set_.empty()) {
      report_.add_evidence("No collection has run yet, so the live set is unknown.");
      return set_verdict(report_, v1::VERDICT_INCONCLUSIVE, false);
    }
    report_.add_evidence(
        std::format("The live set is {} of {}, and shows no significant growth beyond its usual range.",
                    format_bytes(used_bytes_), format_bytes(limit_bytes_)));
    set_verdict(report_, v1::VERDICT_HEALTHY, run_duration_ >= kStartUpDuration && !is_growing(live_set_trend_));
  }
};

}  // namespace

void diagnose_running_heap(const Evidence& evidence, v1::Report& report) {
  RunningHeapVerdict verdict(evidence, report);
  verdict.choose_verdict();
  verdict.add_suspects();
}

}  // namespace jvmwatch
