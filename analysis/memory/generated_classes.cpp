#include "analysis/memory/generated_classes.h"

#include <algorithm>
#include <map>

#include "analysis/jvm/stacks.h"
#include "analysis/memory/thresholds.h"

namespace jvmwatch {
namespace {

// Generated names may be random, so a class that was defined directly is identified by the code that defined it.
// Classes that were loaded by name come from anywhere, and only their names can match.
std::string make_pattern_key(const v1::AllocationSite& site) {
  const auto is_loading_by_name = [](const v1::StackFrame& frame) { return frame.method() == "loadClass"; };
  const auto generator = std::ranges::find_if(
      site.frames(), [](const v1::StackFrame& frame) { return get_origin(frame) != v1::CLASS_ORIGIN_JDK; });
  const bool has_generator =
      generator != site.frames().end() && std::ranges::none_of(site.frames(), is_loading_by_name);
  return has_generator ? format_frame(*generator) : site.class_name();
}

}  // namespace

ClassPattern find_generated_classes(const SampleSet& classes) {
  if (classes.live_samples.empty()) return {};
  constexpr double kRecentFraction = 0.2;
  const MutatorTime recent_start = compute_allocation_quantile(classes.live_samples, 1 - kRecentFraction);
  std::vector<std::string> keys;
  std::ranges::transform(classes.sites, std::back_inserter(keys), make_pattern_key);
  std::map<std::string_view, double> recent_weight_by_key;
  double recent_weight = 0;
  for (const WeightedSample& sample : classes.live_samples) {
    if (sample.allocation_time < recent_start) continue;
    recent_weight_by_key[keys[sample.site_index]] += sample.weight;
    recent_weight += sample.weight;
  }
  const auto [key, weight] =
      *std::ranges::max_element(recent_weight_by_key, {}, [](const auto& entry) { return entry.second; });
  ClassPattern pattern;
  for (const WeightedSample& sample : classes.live_samples) {
    if (keys[sample.site_index] != key) continue;
    pattern.samples.push_back(sample);
    pattern.label = classes.sites[sample.site_index].class_name();
  }
  const bool is_dominant = weight >= kMinDominantFraction * recent_weight;
  return is_dominant && sum_live_weight(pattern.samples) >= kMinLeakedClasses ? pattern : ClassPattern();
}

}  // namespace jvmwatch
