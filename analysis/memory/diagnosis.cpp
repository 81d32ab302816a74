#include "analysis/memory/diagnosis.h"

#include <algorithm>
#include <format>

#include "analysis/memory/resource_text.h"
#include "analysis/memory/resources.h"
#include "base/units.h"

namespace jvmwatch {

void set_verdict(v1::Report& report, v1::Verdict verdict, bool is_confident) {
  report.set_verdict(verdict);
  report.set_confidence(is_confident ? v1::CONFIDENCE_HIGH : v1::CONFIDENCE_LOW);
}

void set_warm_up_verdict(v1::Report& report, const v1::Trend& trend) {
  report.add_evidence(trend.slowing()
                          ? "The growth is slowing, as it does during warm-up."
                          : "This cannot yet be distinguished from warm-up, such as a cache or pool filling.");
  report.add_advice(std::format("Nothing yet. Request another report in {}: warm-up levels off, and a leak does not.",
                                format_duration(std::max<Duration>(get_duration(trend), 1min))));
  set_verdict(report, v1::VERDICT_INCONCLUSIVE, false);
}

ResourceTrend::ResourceTrend(const History& history, v1::Resource diagnosed_resource, const v1::Limit& resource_limit)
    : resource(diagnosed_resource), limit(resource_limit) {
  if (resource == v1::RESOURCE_CLASS_METASPACE) {
    // Class space has no series, so it uses that of the metaspace that contains it.
    series = history.get_series(v1::RESOURCE_METASPACE);
  } else if (limit.has_used() && get_resource_definition(resource).get_limited_usage == nullptr) {
    series = history.get_series(resource).copy_with_last_point(history.now(), limit.used());
  } else {
    series = history.get_series(resource);
  }
  trend = series.compute_trend();
}

Growth ResourceTrend::classify_trend(bool is_unbounded) const {
  const double used = series.get_last_value(), limit_value = limit.value();
  const bool is_count = !get_resource_definition(resource).count_unit.empty();
  return classify_growth(series, trend,
                         {.limit = limit_value,
                          .occupancy = limit_value > 0 ? limit.used() / limit_value : 0,
                          .min_growth = is_count ? std::max(kMinGrowthCount, kMinGrowthOfUsage * used)
                                                 : compute_min_growth_bytes(used, limit_value),
                          .is_unbounded = is_unbounded});
}

bool ResourceTrend::has_survived_old_collections(const History& history) const {
  return history.count_old_collections_since(history.now() - get_duration(trend)) >= 2;
}

void ResourceTrend::add_evidence(v1::Report& report, std::string_view subject) const {
  const std::string usage = format_amount(resource, series.get_last_value());
  if (is_growing(trend) && !series.has_plateaued()) {
    report.add_evidence(std::format("{} grew {}, to {}.", subject, format_growth(resource, trend), usage));
  } else if (!series.empty()) {
    report.add_evidence(
        std::format("{} is {}{}.", subject, usage, series.has_plateaued() ? " and has stopped growing" : ""));
  }
}

LabelCount find_most_common_label(const SampleSet& sample_set) {
  std::map<std::string, double> count_by_label;
  for (const WeightedSample& sample : sample_set.live_samples) {
    count_by_label[sample_set.sites[sample.site_index].class_name()] += sample.weight;
  }
  if (count_by_label.empty()) return {};
  const auto largest = std::ranges::max_element(count_by_label, {}, [](const auto& entry) { return entry.second; });
  return {largest->first, largest->second};
}

void add_sampled_stacks(const Evidence& evidence, const SampleSet& sample_set,
                        const std::function<bool(std::string_view label)>& is_selected, v1::Suspect& suspect) {
  std::vector<WeightedSample> samples;
  for (const WeightedSample& sample : sample_set.live_samples) {
    if (is_selected(sample_set.sites[sample.site_index].class_name())) samples.push_back(sample);
  }
  add_sampled_stacks(evidence, sample_set, samples, suspect);
}

void add_sampled_stacks(const Evidence& evidence, const SampleSet& sample_set, SampleSpan samples,
                        v1::Suspect& suspect) {
  for (v1::AllocationSite& site : find_top_sites(sample_set, samples, kMaxStacksPerSuspect)) {
    // The weights of classes and threads are counts, not bytes.
    if (&sample_set != &evidence.objects) {
      site.clear_live_bytes();
      site.clear_allocated_bytes();
    }
    *suspect.add_allocation_stacks() = std::move(site);
  }
}

void add_failure_stack(const Evidence& evidence, v1::Report& report) {
  if (!evidence.base_report.has_failure()) return;
  if (report.suspects().empty() || !report.suspects(0).allocation_stacks().empty()) return;
  *report.mutable_suspects(0)->add_allocation_stacks()->mutable_frames() = evidence.base_report.failure().frames();
}

void add_heap_headroom_evidence(const Evidence& evidence, v1::Report& report) {
  const v1::Limit& heap = evidence.get_limit(v1::RESOURCE_HEAP);
  if (!heap.has_used() || heap.used() > kWarningOccupancy * heap.value()) return;
  report.add_evidence(
      std::format("The Java heap is fine: {} of {} in use.", format_bytes(heap.used()), format_bytes(heap.value())));
}

}  // namespace jvmwatch
