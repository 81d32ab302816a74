#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "agent/native/native_sample.h"

namespace jvmwatch {

// The live native samples, by address. Has a fixed size and takes no lock, so a thread that is stopped, forked away or
// in a signal handler cannot block another. Its initial state is all zero bytes, and so occupies no resident memory.
class NativeSampleTable {
 public:
  static constexpr size_t kCapacity = 4096;
  static constexpr size_t kTargetCount = kCapacity / 2;  // sweep_samples() downsamples to this

  static constexpr uint8_t kFilterShift = 4;

  using Index = uint16_t;

  // False for about 99% of the small blocks that have no sample.
  bool may_contain(uintptr_t address) const {
    return filter_[get_filter_index(address)].load(std::memory_order_relaxed) != 0;
  }

  const auto& get_filter() const { return filter_; }

  // The weight that a new sample needs. It grows as the table fills, so that the table does not overflow.
  double get_min_weight() const;

  // Replaces any sample at the same address. Counts a drop if there is no free entry.
  void add_sample(const NativeSample& sample);

  // Call before the address can be reused. The caller then passes the index to one of the two functions below.
  std::optional<Index> detach_sample(uintptr_t address);
  void attach_sample(Index index);
  SampleSelector::Group release_sample(Index index);

  bool has_mappings() const { return mapping_count_.load(std::memory_order_relaxed) > 0; }

  // Detaches and returns one mapping sample in [start, start + size). Start with `next_index` at 0.
  std::optional<Index> detach_next_mapping(uintptr_t start, size_t size, size_t& next_index);

  // The methods below are for one thread at a time.

  // Downsamples if the table is over kTargetCount, and then visits each sample. One that was discarded has weight 0.
  void sweep_samples(SampleSelector& selector, const std::function<void(const NativeSample&)>& visit);
  void clear();

  int64_t get_dropped_count() const { return dropped_count_; }

 private:
  static constexpr size_t kFilterSize = size_t{1} << 17, kBucketCount = 4096, kBucketSize = 8;

  // The bits of an entry's state. 0 is a free entry. A pinned entry is not reused until its reader has finished.
  static constexpr uint8_t kReserved = 1, kLive = 2, kPinned = 4;

  // Each word is 0, or an address above an Index.
  using Bucket = std::array<std::atomic<uint64_t>, kBucketSize>;

  // Neighboring blocks share a cache line and a page of the filter.
  static size_t get_filter_index(uintptr_t address) { return (address >> kFilterShift) % kFilterSize; }
  Bucket& get_bucket(uintptr_t address) { return buckets_[(address * 0x9E3779B97F4A7C15 >> 40) % kBucketCount]; }

  std::optional<Index> reserve_entry();
  std::optional<Index> detach_matching(uintptr_t address, std::optional<Index> expected_index);
  bool discard_sample(Index index);
  void visit_pinned(const std::function<void(Index)>& visit);
  double compute_downsampling_weight();

  // The number of samples with each filter index.
  std::array<std::atomic<uint16_t>, kFilterSize> filter_{};
  alignas(64) std::array<Bucket, kBucketCount> buckets_{};
  std::array<std::atomic<uint8_t>, kCapacity> states_{};
  std::array<std::atomic<uintptr_t>, kCapacity> mapping_addresses_{};
  std::atomic<int32_t> count_ = 0, mapping_count_ = 0;
  std::atomic<Index> first_free_hint_ = 0;
  std::atomic<uint64_t> last_id_ = 0;
  std::atomic<double> min_weight_ = 0;
  std::atomic<int64_t> dropped_count_ = 0;
  std::array<NativeSample, kCapacity> samples_{};
};

}  // namespace jvmwatch
