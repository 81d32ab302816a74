#include "analysis/memory/candidate_growth.h"

#include <algorithm>
#include <cmath>

#include "analysis/memory/suspect_paths.h"
#include "analysis/memory/unsampled_growth.h"

namespace jvmwatch {
namespace {

class GrowthEstimator {
 public:
  GrowthEstimator(const Evidence& evidence, const SampledHeap& sampled_heap, HeapCandidates& heap)
      : evidence_(evidence),
        sample_set_(sampled_heap.samples),
        live_set_trend_(sampled_heap.usage_trend),
        candidates_(heap.candidates),
        unreachable_samples_(heap.unreachable_samples),
        limit_bytes_(sampled_heap.limit_bytes),
        start_time_(sampled_heap.start_time),
        end_time_(sampled_heap.samples.end_time) {}

  void estimate_from_samples() {
    std::vector<double> weight_by_site(sample_set_.sites.size());
    for (const HeapCandidate& candidate : candidates_) {
      for (const WeightedSample& sample : candidate.samples) weight_by_site[sample.site_index] += sample.weight;
    }
    const MutatorTime midpoint = start_time_ + (end_time_ - start_time_) / 2;
    double explained_bytes = 0;
    for (HeapCandidate& candidate : candidates_) {
      if (candidate.samples.empty()) continue;
      explained_bytes += update_trend(candidate, merge_freed_samples(candidate, weight_by_site), midpoint);
    }
    // Garbage is detected late, so it can hide a leak from the same site. It does not affect the live set's trend.
    const double min_explained_bytes = kMinExplainedFraction * live_set_trend_.growth();
    if (!evidence_.has_failed() || live_set_trend_.growth() < kMinDiffuseLeakFraction * limit_bytes_) return;
    // By chance, a leak with few samples may have none from the second half of the run.
    for (const MutatorTime recent_start : {midpoint, end_time_ - get_duration(live_set_trend_)}) {
      if (explained_bytes > min_explained_bytes) return;
      explained_bytes = 0;
      for (HeapCandidate& candidate : candidates_) {
        if (candidate.samples.empty()) continue;
        explained_bytes += update_trend(candidate, candidate.samples, recent_start);
        explained_bytes += candidate.recent_growth_bytes;
      }
    }
  }

 private:
  // Freed samples have no holder. Those with a comparable lifetime are attributed to the candidates that hold their
  // site's live samples, in proportion to weight.
  std::vector<WeightedSample> merge_freed_samples(const HeapCandidate& candidate,
                                                  std::span<const double> weight_by_site) const {
    std::vector<WeightedSample> samples = candidate.samples;
    std::vector<double> fraction_by_site(weight_by_site.size());
    for (const WeightedSample& sample : samples) {
      fraction_by_site[sample.site_index] += sample.weight / weight_by_site[sample.site_index];
    }
    const auto min_lifetime = (end_time_ - compute_allocation_quantile(samples, 0.5)) * kMinLifetimeRatio;
    for (const SampleSpan freed_samples : {SampleSpan(sample_set_.freed_samples), unreachable_samples_}) {
      for (WeightedSample sample : freed_samples) {
        const double fraction = fraction_by_site[sample.site_index];
        if (fraction == 0 || sample.free_time - sample.allocation_time < min_lifetime) continue;
        sample.weight *= fraction;
        sample.variance *= fraction * fraction;
        samples.push_back(sample);
      }
    }
    return samples;
  }

  // Returns the trend's growth in bytes.
  double update_trend(HeapCandidate& candidate, SampleSpan samples, MutatorTime recent_start) const {
    v1::Trend trend = fit_trend(samples, end_time_);
    const double sampled_bytes = sum_live_weight(samples);
    if (evidence_.is_exhausted()) {
      const bool is_failure_site = is_allocated_at(candidate.suspect, evidence_.base_report.failure().frames());
      const auto fill_trend = fit_fill_trend(samples, end_time_, is_failure_site);
      if (fill_trend && trend.growth() < sampled_bytes / 2) trend = *fill_trend;
      if (!is_failure_site && has_stopped_before_others(candidate, trend)) trend = make_idle_trend(candidate);
    }
    const bool is_bounded = candidate.is_softly_reachable() || has_only_turnover(candidate, samples);
    if (is_bounded) trend = make_idle_trend(candidate);
    // A snapshot has the exact size that the samples estimate.
    const double scale = candidate.bytes / sampled_bytes;
    trend.set_growth(std::llround(trend.growth() * scale));
    trend.set_growth_per_second(trend.growth_per_second() * scale);
    trend.set_uncertainty(std::llround(trend.uncertainty() * scale));
    if (trend.samples() == 0) trend.set_samples(std::ssize(candidate.samples));
    const double recent_bytes = scale * compute_net_growth_since(samples, recent_start);
    if (!is_bounded && recent_bytes >= std::max(kMinSuspectBytes, kMinChangeFraction * candidate.bytes)) {
      candidate.recent_growth_bytes = recent_bytes;
    }
    if (trend.shape() == v1::Trend::STABLE && candidate.recent_growth_bytes > kMinTurnoverFraction * candidate.bytes)
      trend.clear_shape();
    *candidate.suspect.mutable_trend() = trend;
    return trend.growth();
  }

  // A leak retains its oldest objects. If older ones have been freed, their free times are too imprecise to show
  // growth, and only the live set distinguishes a backlog from a cache that replaces its entries.
  bool has_only_turnover(const HeapCandidate& candidate, SampleSpan samples) const {
    if (evidence_.has_failed() && std::ssize(candidate.samples) <= kMaxBufferSamples) return false;
    const MutatorTime oldest_time = compute_allocation_quantile(samples, 2 * kOutlierFraction);
    double older_freed_weight = 0;
    for (const WeightedSample& sample : samples) {
      older_freed_weight += !sample.is_live() && sample.allocation_time < oldest_time ? sample.weight : 0;
    }
    const bool is_confirmed_by_live_set = candidate.bytes >= kMinSuspectFraction * limit_bytes_ &&
                                          get_duration(live_set_trend_) >= end_time_ - oldest_time &&
                                          live_set_trend_.growth() >= kMinTurnoverFraction * candidate.bytes &&
                                          live_set_trend_.growth() <= 2 * candidate.bytes;
    return older_freed_weight >= kMinTurnoverFraction * sum_live_weight(samples) && !is_confirmed_by_live_set;
  }

  // Whether other candidates filled a significant part of the heap after `candidate` stopped growing.
  bool has_stopped_before_others(const HeapCandidate& candidate, const v1::Trend& trend) const {
    const MutatorTime stop_time = compute_allocation_quantile(candidate.samples, 1 - kOutlierFraction / 2);
    double later_bytes = 0;
    for (const HeapCandidate& other : candidates_) {
      if (&other == &candidate || is_final_burst(other, trend)) continue;
      later_bytes += compute_net_growth_since(other.samples, stop_time);
    }
    return std::ssize(candidate.samples) >= kMinTurnoverSamples &&
           later_bytes > std::max(kMinSuspectFraction * limit_bytes_, kMinChangeFraction * candidate.bytes);
  }

  // A burst just before the failure does not show that a much longer and larger `trend` had stopped.
  bool is_final_burst(const HeapCandidate& burst, const v1::Trend& trend) const {
    if (burst.samples.empty() || !is_growing(trend) || get_duration(trend) < kMinTrendDuration) return false;
    return burst.age < kMinTrendDuration && burst.age < kOutlierFraction * get_duration(trend) &&
           burst.bytes < trend.growth() / 2.0;
  }

  v1::Trend make_idle_trend(const HeapCandidate& candidate) const {
    return make_stable_trend(end_time_ - compute_allocation_quantile(candidate.samples, 1 - 2 * kOutlierFraction));
  }

  const Evidence& evidence_;
  const SampleSet& sample_set_;
  const v1::Trend& live_set_trend_;
  std::vector<HeapCandidate>& candidates_;
  const SampleSpan unreachable_samples_;
  const double limit_bytes_;
  const MutatorTime start_time_, end_time_;
};

}  // namespace

void estimate_sampled_growth(const Evidence& evidence, const SampledHeap& sampled_heap, HeapCandidates& heap) {
  GrowthEstimator(evidence, sampled_heap, heap).estimate_from_samples();
}

void estimate_candidate_growth(const Evidence& evidence, const v1::Trend& live_set_trend, HeapCandidates& heap) {
  if (evidence.objects.live_samples.empty())
    return estimate_unsampled_growth(evidence, live_set_trend, heap.candidates);
  estimate_sampled_growth(evidence,
                          {.samples = evidence.objects,
                           .limit_bytes = static_cast<double>(evidence.get_limit(v1::RESOURCE_HEAP).value()),
                           .usage_trend = live_set_trend},
                          heap);
}

}  // namespace jvmwatch
