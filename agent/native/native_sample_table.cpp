#include "agent/native/native_sample_table.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace jvmwatch {
namespace {

constexpr int kEntryIndexBits = std::numeric_limits<NativeSampleTable::Index>::digits;

}  // namespace

double NativeSampleTable::get_min_weight() const {
  constexpr int32_t kMaxUnthinnedCount = kTargetCount + kTargetCount / 8, kSamplesPerDoubling = 96;
  const double weight = min_weight_.load(std::memory_order_relaxed);
  const int32_t excess_count = count_.load(std::memory_order_relaxed) - kMaxUnthinnedCount;
  if (excess_count <= 0) return weight;
  // Between two sweeps, the weights grow fast enough for the remaining entries to represent terabytes.
  return std::max(weight, SampleSelector::kMeanIntervalBytes) * (2 << excess_count / kSamplesPerDoubling);
}

// Prefers low indexes, so that few samples touch few pages.
std::optional<NativeSampleTable::Index> NativeSampleTable::reserve_entry() {
  const size_t first = first_free_hint_.load(std::memory_order_relaxed);
  for (size_t step = 0; step < kCapacity; ++step) {
    const Index index = (first + step) % kCapacity;
    uint8_t state = states_[index].load(std::memory_order_relaxed);
    if (state != 0 || !states_[index].compare_exchange_strong(state, kReserved)) continue;
    first_free_hint_.store(index, std::memory_order_relaxed);
    return index;
  }
  return std::nullopt;
}

void NativeSampleTable::add_sample(const NativeSample& sample) {
  if (const auto stale_index = detach_sample(sample.address)) release_sample(*stale_index);
  const auto index = reserve_entry();
  if (!index) {
    ++dropped_count_;
    return;
  }
  samples_[*index] = sample;
  samples_[*index].id = ++last_id_;
  ++count_;
  if (sample.is_mapping) {
    mapping_addresses_[*index] = sample.address;
    ++mapping_count_;
  }
  states_[*index] = kLive;
  attach_sample(*index);
}

void NativeSampleTable::attach_sample(Index index) {
  const uintptr_t address = samples_[index].address;
  ++filter_[get_filter_index(address)];
  for (std::atomic<uint64_t>& word : get_bucket(address)) {
    if (uint64_t empty = 0; word.compare_exchange_strong(empty, address << kEntryIndexBits | index)) return;
  }
  --filter_[get_filter_index(address)];
  release_sample(index);
  ++dropped_count_;
}

std::optional<NativeSampleTable::Index> NativeSampleTable::detach_matching(uintptr_t address,
                                                                           std::optional<Index> expected_index) {
  for (std::atomic<uint64_t>& word : get_bucket(address)) {
    uint64_t value = word.load(std::memory_order_relaxed);
    const auto index = static_cast<Index>(value);
    if (value == 0 || value != (address << kEntryIndexBits | expected_index.value_or(index))) continue;
    if (!word.compare_exchange_strong(value, 0)) continue;
    --filter_[get_filter_index(address)];
    return index;
  }
  return std::nullopt;
}

std::optional<NativeSampleTable::Index> NativeSampleTable::detach_sample(uintptr_t address) {
  return detach_matching(address, std::nullopt);
}

SampleSelector::Group NativeSampleTable::release_sample(Index index) {
  const SampleSelector::Group group = samples_[index].group;
  if (samples_[index].is_mapping) {
    mapping_addresses_[index] = 0;
    --mapping_count_;
  }
  --count_;
  states_[index] &= kPinned;
  if (index < first_free_hint_.load(std::memory_order_relaxed))
    first_free_hint_.store(index, std::memory_order_relaxed);
  return group;
}

std::optional<NativeSampleTable::Index> NativeSampleTable::detach_next_mapping(uintptr_t start, size_t size,
                                                                               size_t& next_index) {
  for (size_t index = next_index; index < kCapacity; ++index) {
    const uintptr_t address = mapping_addresses_[index].load(std::memory_order_relaxed);
    if (address - start >= size || address == 0 || !detach_matching(address, index)) continue;
    next_index = index + 1;
    return index;
  }
  return std::nullopt;
}

// The entry is pinned. Returns false if its owner has detached it.
bool NativeSampleTable::discard_sample(Index index) {
  if (!detach_matching(samples_[index].address, index)) return false;
  release_sample(index);
  return true;
}

void NativeSampleTable::visit_pinned(const std::function<void(Index)>& visit) {
  for (size_t index = 0; index < kCapacity; ++index) {
    uint8_t state = states_[index].load(std::memory_order_relaxed);
    if (state != kLive || !states_[index].compare_exchange_strong(state, kLive | kPinned)) continue;
    try {
      visit(index);
    } catch (...) {
      states_[index] &= kLive;
      throw;
    }
    states_[index] &= kLive;
  }
}

// The weight at which 7/8 of kTargetCount samples are expected to remain.
double NativeSampleTable::compute_downsampling_weight() {
  std::vector<double> weights;
  visit_pinned([&](Index index) { weights.push_back(samples_[index].weight); });
  for (double min_weight = SampleSelector::kMeanIntervalBytes;; min_weight *= 1.1) {
    double remaining_count = 0;
    for (const double weight : weights) remaining_count += std::min(1.0, weight / min_weight);
    if (remaining_count <= kTargetCount * 0.875) return min_weight;
  }
}

// Keeps a sample below the minimum weight with probability weight / minimum and raises it to that weight, which is
// unbiased.
void NativeSampleTable::sweep_samples(SampleSelector& selector, const std::function<void(const NativeSample&)>& visit) {
  const auto count = static_cast<size_t>(count_.load());
  const double min_weight = count > kTargetCount ? compute_downsampling_weight() : 0;
  if (count > kTargetCount) min_weight_ = min_weight;
  if (count < kTargetCount / 2) min_weight_ = std::floor(min_weight_ / 2);
  visit_pinned([&](Index index) {
    NativeSample& sample = samples_[index];
    if (sample.weight < min_weight) {
      if (selector.draw_uniform() * min_weight < sample.weight) {
        sample.weight = min_weight;
      } else if (discard_sample(index)) {
        sample.weight = 0;
      }
    }
    visit(sample);
  });
}

void NativeSampleTable::clear() {
  visit_pinned([&](Index index) { discard_sample(index); });
  min_weight_ = 0;
}

}  // namespace jvmwatch
