#include "analysis/memory/sample_set.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace jvmwatch {

double sum_live_weight(SampleSpan samples) { return compute_net_growth_since(samples, MutatorTime::min()); }

MutatorTime compute_allocation_quantile(SampleSpan samples, double fraction) {
  std::vector<std::pair<MutatorTime, double>> allocations;
  double remaining_weight = 0;
  for (const WeightedSample& sample : samples) {
    if (!sample.is_live()) continue;
    allocations.emplace_back(sample.allocation_time, sample.weight);
    remaining_weight += sample.weight * fraction;
  }
  std::ranges::sort(allocations);
  for (const auto& [time, weight] : allocations) {
    remaining_weight -= weight;
    if (remaining_weight <= 0) return time;
  }
  return allocations.back().first;
}

double compute_net_growth_since(SampleSpan samples, MutatorTime time) {
  double growth = 0;
  for (const WeightedSample& sample : samples) {
    if (sample.is_live()) {
      growth += sample.allocation_time > time ? sample.weight : 0;
    } else if (sample.allocation_time <= time && sample.free_time > time) {
      growth -= sample.weight;
    }
  }
  return growth;
}

std::vector<v1::AllocationSite> find_top_sites(const SampleSet& sample_set, SampleSpan samples, size_t max_count) {
  struct SiteTotal {
    uint32_t site_index = 0;
    double weight = 0;
    int64_t sample_count = 0;
  };
  std::vector<SiteTotal> totals(sample_set.sites.size());
  for (const WeightedSample& sample : samples) {
    SiteTotal& total = totals.at(sample.site_index);
    total = {sample.site_index, total.weight + sample.weight, total.sample_count + 1};
  }
  std::ranges::sort(totals, std::greater(), &SiteTotal::weight);
  const double live_weight = sum_live_weight(samples);
  std::vector<v1::AllocationSite> sites;
  std::map<std::string, size_t> index_by_stack;
  for (const SiteTotal& total : totals) {
    if (total.sample_count == 0) break;
    const v1::AllocationSite& source = sample_set.sites[total.site_index];
    std::string stack = source.library();
    for (const v1::StackFrame& frame : source.frames()) frame.AppendToString(&stack);
    if (source.frames().empty()) {
      for (const v1::NativeFrame& frame : source.native_frames()) frame.AppendToString(&stack);
    }
    const auto [entry, is_new] = index_by_stack.emplace(std::move(stack), sites.size());
    if (is_new) {
      *sites.emplace_back().mutable_frames() = source.frames();
      sites.back().set_class_name(source.class_name());
      sites.back().set_library(source.library());
      *sites.back().mutable_native_frames() = source.native_frames();
    }
    v1::AllocationSite& site = sites[entry->second];
    const double fraction = total.weight / std::max<int64_t>(1, source.live_bytes());
    site.set_live_objects(site.live_objects() + std::llround(source.live_objects() * fraction));
    site.set_live_bytes(site.live_bytes() + std::llround(total.weight));
    site.set_live_samples(site.live_samples() + total.sample_count);
    site.set_allocated_bytes(site.allocated_bytes() + source.allocated_bytes());
    site.set_allocated_objects(site.allocated_objects() + source.allocated_objects());
    site.set_share(site.share() + total.weight / live_weight);
  }
  std::ranges::sort(sites, std::greater(), &v1::AllocationSite::live_bytes);
  sites.resize(std::min(sites.size(), max_count));
  return sites;
}

}  // namespace jvmwatch
