#include "analysis/memory/handle_diagnosis.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "analysis/jvm/stacks.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/resource_text.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

// The sampled handles that one line of application code created.
struct HandleOrigin {
  // A leak gained handles in both halves of the growth. A pool has only old ones, and requests only new ones.
  auto get_rank() const { return std::pair(std::min(early_count, late_count), count); }

  std::vector<WeightedSample> samples;
  std::map<std::string, int64_t> count_by_kind;
  double count = 0, early_count = 0, late_count = 0;
};

using KindCount = std::pair<std::string, int64_t>;

std::vector<KindCount> sort_kinds(const std::map<std::string, int64_t>& count_by_kind) {
  std::vector<KindCount> kinds(count_by_kind.begin(), count_by_kind.end());
  std::ranges::stable_sort(kinds, std::greater(), &KindCount::second);
  return kinds;
}

std::string format_kinds(const std::map<std::string, int64_t>& count_by_kind) {
  std::vector<std::string> parts;
  for (const auto& [kind, count] : sort_kinds(count_by_kind)) parts.push_back(kind + ' ' + format_count(count));
  return join(parts, ", ");
}

std::vector<HandleOrigin> rank_origins(const SampleSet& sample_set, Duration growth_duration) {
  std::map<std::string, HandleOrigin> origin_by_frame;
  for (const WeightedSample& sample : sample_set.live_samples) {
    const v1::AllocationSite& site = sample_set.sites[sample.site_index];
    const v1::StackFrame* frame = find_application_frame(site.frames());
    HandleOrigin& origin = origin_by_frame[frame != nullptr ? format_frame(*frame) : ""];
    origin.samples.push_back(sample);
    origin.count_by_kind[site.class_name()] += std::llround(sample.weight);
    origin.count += sample.weight;
    const Duration age = sample_set.end_time - sample.allocation_time;
    if (age < growth_duration) (age < growth_duration / 2 ? origin.late_count : origin.early_count) += sample.weight;
  }
  std::vector<HandleOrigin> origins;
  origins.reserve(origin_by_frame.size());
  for (auto& [frame, origin] : origin_by_frame) origins.push_back(std::move(origin));
  std::ranges::sort(origins, std::greater(), &HandleOrigin::get_rank);
  return origins;
}

v1::Suspect& add_handle_suspect(const std::string& kind, int64_t count, v1::Report& report) {
  v1::Suspect& suspect = *report.add_suspects();
  suspect.set_class_name(kind);
  suspect.set_instances(count);
  suspect.set_summary(std::format("about {} ({})", format_amount(report.resource(), count), kind));
  return suspect;
}

// The failing stack is not a suspect: any code can be the first to fail.
void add_handle_suspects(const Evidence& evidence, const HandleUsage& handles, int64_t open_count,
                         Duration growth_duration, v1::Report& report) {
  if (!handles.count_by_kind.empty() &&
      sum_live_weight(handles.samples.live_samples) < kMinDominantFraction * open_count) {
    const auto [kind, count] = sort_kinds(handles.count_by_kind).front();
    add_handle_suspect(kind, count, report);
    report.add_notes("Most have no stack: the JVM or a native library created them, or they precede the agent.");
  }
  for (const HandleOrigin& origin : rank_origins(handles.samples, growth_duration)) {
    if (report.suspects_size() == kMaxOffHeapSuspects) break;
    if (origin.count < kMinHandleSuspectShare * open_count) continue;
    // The estimate cannot exceed the counted handles of its kinds.
    int64_t count = 0;
    for (const auto& [kind, estimate] : origin.count_by_kind) {
      count += std::min(estimate, handles.count_by_kind.contains(kind) ? handles.count_by_kind.at(kind) : estimate);
    }
    v1::Suspect& suspect = add_handle_suspect(sort_kinds(origin.count_by_kind).front().first, count, report);
    add_sampled_stacks(evidence, handles.samples, origin.samples, suspect);
  }
}

// Whether most handles were open well before the failure, and a burst took the rest.
bool is_mostly_established(const HandleUsage& handles, const ResourceTrend& usage) {
  const SampleSet& samples = handles.samples;
  const double weight = sum_live_weight(samples.live_samples);
  if (weight < kMinDominantFraction * usage.limit.used()) return usage.series.has_plateaued();
  return compute_net_growth_since(samples.live_samples, samples.end_time - kMinTrendDuration) < weight / 2;
}

// The samples show that the handles are spread over threads, and their total that no thread can have many.
bool has_few_handles_per_thread(const HandleUsage& handles, const Evidence& evidence) {
  const int64_t worker_count = handles.sampled_thread_count;
  const int64_t live_thread_count = evidence.history.get_last_sample().threads().live();
  return worker_count >= kMinWorkerCount &&
         std::ssize(handles.samples.live_samples) <= kMaxHandlesPerWorker * worker_count &&
         sum_live_weight(handles.samples.live_samples) <= kMaxHandlesPerWorker * live_thread_count;
}

// Usage that stands at its limit is level whatever the cause, so only the history before the first failure tells a leak
// from a limit that is too low. Returns false if the resource has no recent failure.
bool repeat_failure_diagnosis(const Evidence& evidence, v1::Report& report) {
  const auto found = evidence.recent_failure_reports.find(report.resource());
  if (found == evidence.recent_failure_reports.end()) return false;
  const v1::Report& failure = found->second;
  const Duration age = from_nanos(evidence.base_report.time_unix_nanos() - failure.time_unix_nanos());
  report.add_evidence(std::format("The JVM reached this limit {} ago. At that time:", format_duration(age)));
  report.mutable_evidence()->MergeFrom(failure.evidence());
  *report.mutable_advice() = failure.advice();
  *report.mutable_suspects() = failure.suspects();
  // A trend ends at the time of its report.
  const v1::Trend& trend = failure.trend();
  if (is_growing(trend)) *report.mutable_trend() = make_growing_trend(trend.growth(), get_duration(trend) + age);
  set_verdict(report, failure.verdict(), failure.confidence() == v1::CONFIDENCE_HIGH);
  return true;
}

}  // namespace

void diagnose_handles(const Evidence& evidence, const HandleRules& rules, v1::Report& report) {
  if (repeat_failure_diagnosis(evidence, report)) return;
  const ResourceTrend usage(evidence, report.resource());
  const Growth growth = usage.classify_trend();
  const v1::Trend& trend = *report.mutable_trend() = growth.trend;
  usage.add_evidence(report, rules.subject);
  const double limit = usage.limit.has_value() ? usage.limit.value() : INFINITY;
  // Growth that is within the usual peaks matters only if it has ended in a failure.
  const bool has_grown = (evidence.has_failed() || growth.kind != Growth::Kind::kNone) && is_growing(trend) &&
                         get_duration(trend) >= kMinTrendDuration &&
                         trend.growth() >= std::min<double>(rules.min_growth, kSignificantHandleGrowth * limit);
  if (!evidence.has_failed() && !has_grown && usage.limit.used() < kCriticalHandleUsage * limit) {
    return set_verdict(report, v1::VERDICT_HEALTHY, false);
  }

  const auto found = evidence.handles.find(report.resource());
  const HandleUsage no_handles;
  const HandleUsage& handles = found != evidence.handles.end() ? found->second : no_handles;
  if (!handles.count_by_kind.empty()) {
    report.add_evidence(std::format("By kind: {}.", format_kinds(handles.count_by_kind)));
  }
  add_handle_suspects(evidence, handles, usage.limit.used(), has_grown ? get_duration(trend) : 0s, report);
  const std::string kind = report.suspects().empty() ? "" : report.suspects(0).class_name();

  const auto report_undersized = [&](std::string_view reason) {
    report.add_evidence(std::string(reason));
    report.add_advice(std::string(rules.limit_advice));
    set_verdict(report, v1::VERDICT_UNDERSIZED, false);
  };
  if (kind == "heap") return report_undersized("Most of them belong to the Java heap, which ZGC maps in many pieces.");
  if (!has_grown && (!evidence.has_failed() || is_mostly_established(handles, usage))) {
    return report_undersized("Their number was not growing steadily, and leaves too little of the limit free.");
  }
  if (!has_grown && has_few_handles_per_thread(handles, evidence)) {
    return report_undersized(
        std::format("At least {} threads hold a few each.", format_count(handles.sampled_thread_count)));
  }
  // Connections, files and mappings are pooled or cached, but directory streams never are.
  const bool is_unbounded = kind == "directory";
  const bool is_leak = usage.classify_trend(is_unbounded).is_leak();
  if (!evidence.has_failed() && !is_leak) return usage.report_warm_up(report);

  report.add_advice(std::string(rules.get_leak_advice(kind)));
  const bool is_confident =
      evidence.has_failed() && is_leak && (is_unbounded || get_duration(trend) >= kStartUpDuration);
  if (!is_confident && !is_unbounded) {
    report.add_advice(std::format("A pool whose bound exceeds the limit grows in the same way. If this is one: {}",
                                  rules.limit_advice));
  }
  set_verdict(report, v1::VERDICT_LEAK, is_confident);
}

}  // namespace jvmwatch
