#include "agent/sampling/live_sample_table.h"

#include <algorithm>
#include <cmath>

#include "agent/sampling/freed_samples.h"

namespace jvmwatch {

bool LiveSampleTable::add_sample(JNIEnv* jni, jobject object, StackTable::StackPointer stack, const Sample& sample) {
  std::unique_lock lock(mutex_);
  // Reached only if sweeps are delayed.
  if (live_.size() >= 4 * kMaxSamples || sites_.size() >= 4 * kMaxSamples) {
    evicted_totals_.add_allocation(sample.weight, sample.weight / sample.size);
    return true;
  }
  lock.unlock();
  const uint64_t key = stack->get_hash() * 31 + std::hash<std::string>()(sample.label);
  jweak reference = object != nullptr ? jni->NewWeakGlobalRef(object) : nullptr;
  lock.lock();
  auto found = sites_.find(key);
  if (found == sites_.end()) found = sites_.emplace(key, std::make_shared<Site>(sample.label, std::move(stack))).first;
  std::shared_ptr<Site> site = found->second;
  site->add_allocation(sample.weight, sample.weight / sample.size);
  if (reference != nullptr) {
    live_.push_back({reference, std::move(site), sample.allocation_time, sample.allocation_time,
                     static_cast<float>(sample.size), static_cast<float>(sample.weight / sample.tracking_probability)});
  }
  return live_.size() > kMaxSamples || sites_.size() > site_count_after_eviction_ + 2 * kMaxIdleSites;
}

MutatorTime LiveSampleTable::sweep_samples(JNIEnv* jni, MutatorTime now, MutatorTime old_collection_time) {
  std::vector<jweak> references;
  std::unique_lock lock(mutex_);
  std::ranges::transform(live_, std::back_inserter(references), &Entry::object);
  lock.unlock();
  std::vector<jweak> released;
  for (jweak& reference : references) {
    if (jni->IsSameObject(reference, nullptr)) released.push_back(std::exchange(reference, nullptr));
  }
  lock.lock();
  MutatorTime newest_freed_time;
  for (size_t i = 0; i < references.size(); ++i) {
    Entry& entry = live_[i];
    entry.object = references[i];
    if (entry.object != nullptr) {
      entry.free_time = std::max(entry.free_time, old_collection_time);
      continue;
    }
    newest_freed_time = std::max(newest_freed_time, entry.allocation_time);
    entry.free_time += (now - entry.free_time) / 2;
    if (entry.allocation_time <= last_sweep_time_) freed_.push_back(entry);
  }
  last_sweep_time_ = now;
  std::erase_if(live_, [](const Entry& entry) { return entry.object == nullptr; });
  while (live_.size() > kMaxSamples / 4 * 3) downsample(released);
  evict_short_lived_samples(freed_, kMaxSamples, now);
  const auto evicted_sites = evict_idle_sites();  // Freed without the mutex
  lock.unlock();
  for (jweak reference : released) jni->DeleteWeakGlobalRef(reference);
  return newest_freed_time;
}

// Keeps a sample below `min_weight` with probability weight / min_weight and raises it to that weight, which is
// unbiased.
void LiveSampleTable::downsample(std::vector<jweak>& released) {
  std::vector<float> weights;
  std::ranges::transform(live_, std::back_inserter(weights), &Entry::weight);
  const auto median = weights.begin() + weights.size() / 2;
  std::ranges::nth_element(weights, median);
  const float min_weight = 1.5F * *median;
  for (Entry& entry : live_) {
    if (entry.weight >= min_weight) continue;
    if (std::uniform_real_distribution<float>(0, min_weight)(random_) >= entry.weight) {
      released.push_back(std::exchange(entry.object, nullptr));
    }
    entry.weight = min_weight;
  }
  std::erase_if(live_, [](const Entry& entry) { return entry.object == nullptr; });
}

std::vector<std::shared_ptr<LiveSampleTable::Site>> LiveSampleTable::evict_idle_sites() {
  if (sites_.size() <= site_count_after_eviction_ + kMaxIdleSites) return {};
  std::vector<std::pair<double, uint64_t>> idle;
  for (const auto& [key, site] : sites_) {
    if (site.use_count() == 1) idle.emplace_back(site->bytes, key);
  }
  std::ranges::sort(idle, std::greater());
  std::vector<std::shared_ptr<Site>> evicted;
  for (size_t i = kMaxIdleSites; i < idle.size(); ++i) {
    const Site& site = *evicted.emplace_back(std::move(sites_.extract(idle[i].second).mapped()));
    evicted_totals_.add_allocation(site.bytes, site.objects);
  }
  site_count_after_eviction_ = sites_.size();
  return evicted;
}

SampleSet LiveSampleTable::build_sample_set(MutatorTime end_time, bool include_idle_sites,
                                            std::vector<jweak>* references) const {
  // Allocating threads need the mutex, so it covers only these copies.
  std::unique_lock lock(mutex_);
  const std::vector<Entry> live = live_, freed = freed_;
  std::vector<std::shared_ptr<Site>> all_sites;
  if (include_idle_sites) {
    for (const auto& [key, site] : sites_) all_sites.push_back(site);
  }
  lock.unlock();
  SampleSet sample_set{.end_time = end_time};
  std::unordered_map<const Site*, uint32_t> site_indexes;
  const auto intern_site_index = [&](const Site& site) {
    const auto [found, is_new] = site_indexes.emplace(&site, sample_set.sites.size());
    if (!is_new) return found->second;
    v1::AllocationSite& output = sample_set.sites.emplace_back();
    output.set_class_name(site.label);
    output.set_allocated_bytes(std::llround(site.bytes.load()));
    output.set_allocated_objects(std::llround(site.objects.load()));
    if (site.stack) site.stack->append_frames(*output.mutable_frames());
    return found->second;
  };
  const auto make_sample = [&](const Entry& entry, MutatorTime free_time) {
    const double weight = entry.weight;
    return WeightedSample{entry.allocation_time, free_time, weight, std::max(0.0, weight * (weight - entry.size)),
                          intern_site_index(*entry.site)};
  };
  for (const Entry& entry : live) {
    if (entry.allocation_time > end_time) continue;
    const WeightedSample& survivor =
        sample_set.live_samples.emplace_back(make_sample(entry, WeightedSample::kNotFreed));
    v1::AllocationSite& site = sample_set.sites[survivor.site_index];
    site.set_live_bytes(site.live_bytes() + std::llround(survivor.weight));
    site.set_live_objects(site.live_objects() + std::llround(survivor.weight / entry.size));
    site.set_live_samples(site.live_samples() + 1);
    if (references != nullptr) references->push_back(entry.object);
  }
  for (const Entry& entry : freed) {
    if (entry.allocation_time > end_time || !site_indexes.contains(entry.site.get())) continue;
    sample_set.freed_samples.push_back(make_sample(entry, std::min(entry.free_time, end_time)));
  }
  for (const auto& site : all_sites) intern_site_index(*site);
  if (include_idle_sites && evicted_totals_.bytes > 0) intern_site_index(evicted_totals_);
  return sample_set;
}

SampleSet LiveSampleTable::read_samples(MutatorTime end_time, std::vector<jweak>* references) const {
  return build_sample_set(end_time, false, references);
}

void LiveSampleTable::fill_profile(v1::AllocationProfile& profile, MutatorTime end_time) const {
  SampleSet sample_set = build_sample_set(end_time, true, nullptr);
  for (v1::AllocationSite& site : sample_set.sites) *profile.add_sites() = std::move(site);
}

double LiveSampleTable::sum_sizes_allocated_after(MutatorTime time) const {
  const std::lock_guard lock(mutex_);
  double size = 0;
  for (const Entry& entry : live_) size += entry.allocation_time > time ? entry.size : 0;
  return size;
}

}  // namespace jvmwatch
