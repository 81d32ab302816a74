#include "agent/native/sample_selector.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace jvmwatch {
namespace {

// Past `burst` freed samples, the sampling probability halves with each `halving_step` more.
struct FreeBudget {
  static constexpr float kMaxHalvings = 20, kMaxCredit = 32768;

  int count_halvings(float debt) const {
    return static_cast<int>(std::clamp((debt - burst) / halving_step, 0.0F, kMaxHalvings));
  }

  // A concurrent record_free() may be lost, which changes only the rate.
  void replenish(std::atomic<float>& debt, double seconds) const {
    const float value = std::min(debt.load(std::memory_order_relaxed), burst + kMaxHalvings * halving_step);
    if (value == 0) return;
    debt.store(value > 0 ? std::max(0.0, value - per_second * seconds) : std::max(value, -kMaxCredit),
               std::memory_order_relaxed);
  }

  float per_second, burst, halving_step;
};

// A group is thinned only as far as it exceeds both budgets.
constexpr FreeBudget kTotalBudget{.per_second = 100, .burst = 1000, .halving_step = 100};
constexpr FreeBudget kGroupBudget{.per_second = 4, .burst = 32, .halving_step = 8};

// A live sample pays for this many freed ones in its group, so a leak of over 6% of a group's bytes is not thinned.
constexpr float kLiveSampleCredit = 16;

constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

}  // namespace

// The size class separates the users of a common wrapper, such as operator new.
SampleSelector::Group SampleSelector::compute_group(uintptr_t caller, size_t size) {
  return (caller * 64 + std::bit_width(size)) * kGoldenRatio >> (64 - std::countr_zero(kGroupCount));
}

// SplitMix64, whose state is a counter that threads can share.
double SampleSelector::draw_uniform() {
  uint64_t bits = random_state_.fetch_add(kGoldenRatio, std::memory_order_relaxed) + kGoldenRatio;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return (static_cast<double>((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
}

bool SampleSelector::advance_countdown(uint64_t& countdown, size_t size) {
  const auto draw_distance = [&] { return 1 + static_cast<uint64_t>(-kMeanIntervalBytes * std::log(draw_uniform())); };
  if (countdown == 0) countdown = draw_distance();
  const bool is_candidate = size >= countdown;
  countdown = is_candidate ? draw_distance() : countdown - size;
  return is_candidate;
}

std::optional<double> SampleSelector::select_candidate(size_t size, Group group, double min_weight) {
  const auto bytes = static_cast<double>(size);
  const double candidate_weight = bytes / -std::expm1(-bytes / kMeanIntervalBytes);
  const int halvings = std::min(kTotalBudget.count_halvings(total_debt_.load(std::memory_order_relaxed)),
                                kGroupBudget.count_halvings(group_debts_[group].load(std::memory_order_relaxed)));
  const double weight = std::max(candidate_weight * (1 << halvings), min_weight);
  if (draw_uniform() * weight > candidate_weight) return std::nullopt;
  record_sample(group);
  return weight;
}

void SampleSelector::record_sample(Group group) {
  group_debts_[group].fetch_sub(kLiveSampleCredit, std::memory_order_relaxed);
}

void SampleSelector::record_free(Group group) {
  total_debt_.fetch_add(1, std::memory_order_relaxed);
  group_debts_[group].fetch_add(1 + kLiveSampleCredit, std::memory_order_relaxed);
}

void SampleSelector::replenish_budget(Duration elapsed) {
  const double seconds = Seconds(elapsed).count();
  kTotalBudget.replenish(total_debt_, seconds);
  for (std::atomic<float>& debt : group_debts_) kGroupBudget.replenish(debt, seconds);
}

}  // namespace jvmwatch
