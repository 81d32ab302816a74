#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/time.h"

namespace jvmwatch {

// Decides which native allocations are sampled, and with what weight. Lock-free and async-signal-safe.
//
// Sample points form a Poisson process over each thread's allocated bytes. An allocation that contains a point is a
// candidate. A stack is expensive, so candidates are thinned in groups whose samples are freed at a high rate; a group
// that leaks keeps all. Each weight is the size divided by the overall probability, so estimates are unbiased.
class SampleSelector {
 public:
  static constexpr double kMeanIntervalBytes = 256 * 1024;

  using Group = uint16_t;
  static Group compute_group(uintptr_t caller, size_t size);

  void seed(uint64_t value) { random_state_ = value; }
  double draw_uniform();  // In (0, 1)

  // Call when `size` is at least `countdown`, the thread's bytes to its next point, or 0 in a new thread. Updates
  // `countdown`, and returns whether the allocation is a candidate.
  bool advance_countdown(uint64_t& countdown, size_t size);

  // Returns the weight, of at least `min_weight`, if the candidate becomes a sample.
  std::optional<double> select_candidate(size_t size, Group group, double min_weight);

  void record_sample(Group group);  // For each further sample that a selected candidate is divided into
  void record_free(Group group);

  // Call periodically, from one thread, with the CPU time that the process has used since the previous call.
  void replenish_budget(Duration elapsed);

 private:
  static constexpr size_t kGroupCount = 1024;

  std::atomic<uint64_t> random_state_ = 0;
  // Leaky buckets of freed samples.
  std::atomic<float> total_debt_ = 0;
  std::array<std::atomic<float>, kGroupCount> group_debts_{};
};

}  // namespace jvmwatch
