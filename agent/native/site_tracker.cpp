#include "agent/native/site_tracker.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "agent/sampling/freed_samples.h"

namespace jvmwatch {
namespace {

uint64_t hash_captured_stack(const CapturedStack& stack) {
  const auto hash_bytes = [](auto items) {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  };
  // The last return address is in generated code if there are Java frames, and changes with each compilation.
  auto addresses = stack.get_return_addresses();
  if (stack.java_frame_count > 0 && addresses.size() > 1) addresses = addresses.first(addresses.size() - 1);
  return hash_bytes(addresses) * 31 + hash_bytes(stack.get_java_frames());
}

}  // namespace

void SiteTracker::observe_sample(const NativeSample& sample, const SiteResolver& resolve_site) {
  if (sample.weight == 0) {
    live_.erase(sample.id);
  } else if (const auto found = live_.find(sample.id); found != live_.end()) {
    found->second.weight = sample.weight;
    found->second.is_observed = true;
    if (Site& site = sites_.at(found->second.site_key); std::exchange(site.is_stale, false)) {
      site.stacks = std::make_shared<const std::string>(resolve_site(sample));
    }
  } else {
    const uint64_t key = hash_captured_stack(sample.stack);
    if (!sites_.contains(key)) sites_.emplace(key, Site{std::make_shared<const std::string>(resolve_site(sample))});
    sites_[key].allocated_bytes += sample.weight;
    sites_[key].allocated_objects += sample.weight / sample.size;
    live_[sample.id] = {.site_key = key,
                        .allocation_time = sample.allocation_time,
                        .free_time = WeightedSample::kNotFreed,
                        .size = sample.size,
                        .weight = sample.weight,
                        .is_observed = true};
  }
}

void SiteTracker::finish_sweep(MutatorTime now) {
  std::unordered_set<uint64_t> live_site_keys;
  for (auto iterator = live_.begin(); iterator != live_.end();) {
    Entry& entry = iterator->second;
    if (std::exchange(entry.is_observed, false)) {
      live_site_keys.insert(entry.site_key);
      ++iterator;
      continue;
    }
    entry.free_time = sweep_time_ + (now - sweep_time_) / 2;
    freed_.push_back(entry);
    iterator = live_.erase(iterator);
  }
  std::erase_if(sites_, [&](const auto& site) { return !live_site_keys.contains(site.first); });
  sweep_time_ = now;
  evict_short_lived_samples(freed_, kMaxFreedSamples, now);
}

void SiteTracker::invalidate_sites() {
  for (auto& [key, site] : sites_) site.is_stale = true;
}

SampleSet SiteTracker::read_samples() const {
  SampleSet sample_set{.end_time = sweep_time_};
  std::unordered_map<uint64_t, uint32_t> site_indexes;
  for (const auto& [key, site] : sites_) {
    site_indexes[key] = sample_set.sites.size();
    v1::AllocationSite& output = sample_set.sites.emplace_back();
    output.ParseFromString(*site.stacks);
    output.set_allocated_bytes(std::llround(site.allocated_bytes));
    output.set_allocated_objects(std::llround(site.allocated_objects));
  }
  const auto make_sample = [&](const Entry& entry) {
    return WeightedSample{.allocation_time = entry.allocation_time,
                          .free_time = entry.free_time,
                          .weight = entry.weight,
                          .variance = std::max(0.0, entry.weight * (entry.weight - entry.size)),
                          .site_index = site_indexes.at(entry.site_key)};
  };
  for (const auto& [id, entry] : live_) {
    v1::AllocationSite& site = sample_set.sites[sample_set.live_samples.emplace_back(make_sample(entry)).site_index];
    site.set_live_bytes(site.live_bytes() + std::llround(entry.weight));
    site.set_live_objects(site.live_objects() + std::llround(entry.weight / entry.size));
    site.set_live_samples(site.live_samples() + 1);
  }
  for (const Entry& entry : freed_) {
    if (site_indexes.contains(entry.site_key)) sample_set.freed_samples.push_back(make_sample(entry));
  }
  return sample_set;
}

}  // namespace jvmwatch
