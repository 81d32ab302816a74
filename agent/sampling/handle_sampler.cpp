#include "agent/sampling/handle_sampler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace jvmwatch {

std::optional<double> HandleSampler::select_handle(uint64_t handle, MutatorTime now) {
  // Gives about 60 samples for 100 handles in a second, and 250 for 50,000.
  constexpr int64_t kHandlesPerWeight = 32;
  const std::lock_guard lock(mutex_);
  samples_.erase(handle);
  if (now >= window_end_time_) {
    window_end_time_ = now + 1s;
    window_handle_count_ = 0;
    if (samples_.size() < kMaxSamples / 4) min_weight_ = std::max(1.0, min_weight_ / 2);
  }
  const int64_t rate_weight = 1 + window_handle_count_++ / kHandlesPerWeight;
  const double weight = std::max<double>(min_weight_, rate_weight);
  return draw_locked(1 / weight) ? std::optional(weight) : std::nullopt;
}

void HandleSampler::add_sample(uint64_t handle, Sample sample) {
  const std::lock_guard lock(mutex_);
  samples_.insert_or_assign(handle, std::move(sample));
  while (samples_.size() > kMaxSamples) {
    min_weight_ *= 2;
    std::erase_if(samples_,
                  [&](const auto& entry) { return !draw_locked(std::min(1.0, entry.second.weight / min_weight_)); });
    for (auto& [key, survivor] : samples_) survivor.weight = std::max(survivor.weight, min_weight_);
  }
}

void HandleSampler::remove_sample(uint64_t handle) {
  const std::lock_guard lock(mutex_);
  samples_.erase(handle);
}

void HandleSampler::read_samples(MutatorTime now, const std::function<bool(uint64_t, const Sample&)>& is_open,
                                 HandleUsage& usage) const {
  std::unique_lock lock(mutex_);
  const std::vector<std::pair<uint64_t, Sample>> samples(samples_.begin(), samples_.end());
  lock.unlock();
  SampleSet& sample_set = usage.samples = {.end_time = now};
  std::map<std::pair<uint64_t, std::string_view>, uint32_t> site_indexes;
  std::set<pid_t> thread_ids;
  for (const auto& [handle, sample] : samples) {
    if (!is_open(handle, sample)) continue;
    const auto [entry, is_new] =
        site_indexes.emplace(std::pair(sample.stack->get_hash(), sample.identity.kind), sample_set.sites.size());
    if (is_new) {
      sample_set.sites.emplace_back().set_class_name(std::string(sample.identity.kind));
      sample.stack->append_frames(*sample_set.sites.back().mutable_frames());
    }
    v1::AllocationSite& site = sample_set.sites[entry->second];
    site.set_live_objects(site.live_objects() + std::llround(sample.weight));
    site.set_live_bytes(site.live_objects());  // The site's weight
    sample_set.live_samples.push_back({.allocation_time = sample.time,
                                       .weight = sample.weight,
                                       .variance = sample.weight * (sample.weight - 1),
                                       .site_index = entry->second});
    thread_ids.insert(sample.thread_id);
  }
  usage.sampled_thread_count = std::ssize(thread_ids);
}

}  // namespace jvmwatch
