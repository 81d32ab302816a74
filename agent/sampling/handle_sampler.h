#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <unordered_map>

#include "agent/sampling/stack_table.h"
#include "analysis/memory/evidence.h"
#include "os/descriptor_table.h"

namespace jvmwatch {

// Samples the stacks that create handles: file descriptors by number, or mappings by address. The number of samples in
// a second grows only with the logarithm of the creation rate, and the weights keep the estimates unbiased.
// Thread-safe; its mutex is taken before the stack table's.
class HandleSampler {
 public:
  static constexpr size_t kMaxSamples = 2048;

  struct Sample {
    StackTable::StackPointer stack;
    DescriptorIdentity identity;  // Of a mapping, only the kind
    pid_t thread_id = 0;
    MutatorTime time;
    double weight = 1;
  };

  // Removes the sample of the previous handle with this value. Returns the new handle's weight if it is to be sampled.
  std::optional<double> select_handle(uint64_t handle, MutatorTime now);
  void add_sample(uint64_t handle, Sample sample);
  void remove_sample(uint64_t handle);

  // Sets the samples and the thread count of `usage`. Calls `is_open` with no lock held.
  void read_samples(MutatorTime now, const std::function<bool(uint64_t handle, const Sample&)>& is_open,
                    HandleUsage& usage) const;

 private:
  bool draw_locked(double probability) { return std::bernoulli_distribution(probability)(random_); }

  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, Sample> samples_;
  MutatorTime window_end_time_;
  int64_t window_handle_count_ = 0;
  double min_weight_ = 1;  // Doubles whenever the table is full
  std::minstd_rand random_;
};

}  // namespace jvmwatch
