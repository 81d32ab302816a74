#include "analysis/memory/unsampled_growth.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/jvm/java_names.h"
#include "analysis/jvm/stacks.h"

namespace jvmwatch {
namespace {

// The latest snapshot since which the heap has grown significantly, or else the oldest.
const SnapshotSummary& select_baseline(const Evidence& evidence) {
  const double min_increase = kMinGrowthOfLimit * evidence.get_limit(v1::RESOURCE_HEAP).value();
  for (const SnapshotSummary& summary : evidence.earlier_snapshots | std::views::reverse) {
    if (evidence.snapshot->bytes() - summary.bytes >= min_increase) return summary;
  }
  return evidence.earlier_snapshots.front();
}

// The increase from the holder's smallest size in any earlier snapshot, if it never shrank; otherwise from `baseline`.
v1::Trend compute_holder_trend(const Evidence& evidence, const HeapCandidate& candidate,
                               const SnapshotSummary& baseline) {
  const std::string& name = candidate.suspect.holder();
  const double bytes = SnapshotSummary(*evidence.snapshot, {}).get_holder_bytes(name);
  const SnapshotSummary* start = &baseline;
  while (start != evidence.earlier_snapshots.data() &&
         (start - 1)->get_holder_bytes(name) < start->get_holder_bytes(name)) {
    --start;
  }
  const double increase = std::min(bytes - start->get_holder_bytes(name), candidate.bytes);
  const Duration duration = evidence.history.now() - start->time;
  return increase >= kMinSuspectBytes ? make_growing_trend(increase, duration) : make_stable_trend(duration);
}

// Returns false if no holder has grown since the earlier snapshots.
bool compare_snapshots(const Evidence& evidence, const v1::Trend& live_set_trend,
                       std::vector<HeapCandidate>& candidates) {
  const SnapshotSummary& baseline = select_baseline(evidence);
  HeapCandidate* fastest = nullptr;
  for (HeapCandidate& candidate : candidates) {
    if (candidate.is_softly_reachable()) continue;
    const v1::Trend& trend = *candidate.suspect.mutable_trend() = compute_holder_trend(evidence, candidate, baseline);
    const bool is_new = baseline.get_holder_bytes(candidate.suspect.holder()) < kMinChangeFraction * candidate.bytes;
    candidate.age = is_new ? evidence.history.now() - baseline.time : evidence.history.get_mutator_duration();
    if (!is_new && is_growing(trend) && (fastest == nullptr || trend.growth() > fastest->get_trend().growth())) {
      fastest = &candidate;
    }
    // The holder that an early warning identified may have had no time to grow since.
    if (is_new || fastest != nullptr || !evidence.has_failed() || !evidence.previous_report) continue;
    const v1::Report& previous = *evidence.previous_report;
    if (previous.verdict() == v1::VERDICT_LEAK && !previous.suspects().empty() &&
        previous.suspects(0).holder() == candidate.suspect.holder()) {
      *candidate.suspect.mutable_trend() = previous.suspects(0).trend();
    }
  }
  // The holder was growing before the first snapshot too, if it explains the rate at which the live set grew.
  if (fastest != nullptr && is_growing(live_set_trend) &&
      get_duration(live_set_trend) > get_duration(fastest->get_trend()) &&
      (evidence.has_failed() ||
       fastest->get_trend().growth_per_second() >= kMinExplainedFraction * live_set_trend.growth_per_second())) {
    *fastest->suspect.mutable_trend() =
        make_growing_trend(std::min<double>(live_set_trend.growth(), fastest->bytes), get_duration(live_set_trend));
    fastest->suspect.mutable_trend()->set_slowing(live_set_trend.slowing());
  }
  return std::ranges::any_of(candidates, is_growing, &HeapCandidate::get_trend);
}

void match_live_set_growth(const Frames& failure_frames, const v1::Trend& live_set_trend,
                           std::vector<HeapCandidate>& candidates) {
  constexpr double kHintWeight = 0.5;  // A hint outweighs a mismatch of this natural logarithm
  const double growth_bytes = live_set_trend.growth();
  const auto compute_mismatch = [&](const HeapCandidate& candidate) {
    const bool is_in_failure_stack =
        std::ranges::contains(failure_frames, candidate.suspect.class_name(), &v1::StackFrame::class_name);
    const int hint_count = static_cast<int>(is_in_failure_stack) + static_cast<int>(candidate.get_holder().unbounded());
    return std::abs(std::log(candidate.bytes / growth_bytes)) - kHintWeight * hint_count;
  };
  HeapCandidate& selected = *std::ranges::min_element(candidates, {}, compute_mismatch);
  if (selected.is_softly_reachable()) return;
  selected.age = get_duration(live_set_trend);
  v1::Trend& trend = *selected.suspect.mutable_trend();
  trend = make_growing_trend(std::min(growth_bytes, selected.bytes), get_duration(live_set_trend));
  trend.set_slowing(live_set_trend.slowing());
}

}  // namespace

void estimate_unsampled_growth(const Evidence& evidence, const v1::Trend& live_set_trend,
                               std::vector<HeapCandidate>& candidates) {
  if (candidates.empty()) return;
  const Frames& failure_frames = evidence.base_report.failure().frames();
  // The class library failed to resize a container, and the largest holder is one array or one such container.
  HeapCandidate& largest = candidates[0];
  const std::string& type = largest.suspect.class_name();
  if (!failure_frames.empty() && is_jdk_class(failure_frames[0].class_name()) && largest.suspect.instances() <= 1 &&
      (std::ranges::contains(failure_frames, type, &v1::StackFrame::class_name) ||
       (type.ends_with("[]") && live_set_trend.growth() < largest.bytes))) {
    *largest.suspect.mutable_trend() = make_growing_trend(largest.bytes, evidence.history.get_mutator_duration());
    return;
  }
  if (!evidence.earlier_snapshots.empty()) {
    const Duration interval = evidence.history.now() - evidence.earlier_snapshots.front().time;
    const bool is_growth_visible = live_set_trend.growth_per_second() * to_seconds(interval) >= 2 * kMinSuspectBytes;
    if (compare_snapshots(evidence, live_set_trend, candidates) || (is_growth_visible && !evidence.has_failed()))
      return;
  }
  if (is_growing(live_set_trend)) match_live_set_growth(failure_frames, live_set_trend, candidates);
}

}  // namespace jvmwatch
