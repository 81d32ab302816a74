#include "analysis/memory/daily_minima.h"

#include <algorithm>
#include <span>

namespace jvmwatch {
namespace {

// Comparing days that are further apart reduces the noise, but makes more of the comparisons span a step.
constexpr size_t kMaxLagDays = 2;

// The changes per day, in ascending order.
std::vector<double> list_daily_changes(std::span<const int64_t> minima) {
  std::vector<double> changes;
  for (size_t lag = 1; lag <= kMaxLagDays; ++lag) {
    for (size_t day = lag; day < minima.size(); ++day) changes.push_back(1.0 * (minima[day] - minima[day - lag]) / lag);
  }
  std::ranges::sort(changes);
  return changes;
}

double get_quantile(std::span<const double> sorted_values, double fraction) {
  return sorted_values[fraction * sorted_values.size()];
}

}  // namespace

void DailyMinima::add_value(MutatorTime time, int64_t value) {
  constexpr size_t kMaxDays = 64;
  const int64_t day_index = time.time_since_epoch() / kDailyPeriod;
  if (minima_.empty() || day_index > day_index_) {
    // A day without a value repeats the previous minimum.
    if (!minima_.empty()) minima_.resize(minima_.size() + day_index - day_index_ - 1, minima_.back());
    minima_.push_back(value);
    day_index_ = day_index;
    if (minima_.size() > kMaxDays) minima_.erase(minima_.begin(), minima_.end() - kMaxDays);
  }
  minima_.back() = std::min(minima_.back(), value);
}

std::optional<v1::Trend> DailyMinima::compute_trend(int64_t current_value) const {
  if (std::ssize(minima_) < 2 + kLongTermDuration / kDailyPeriod) return std::nullopt;
  const auto complete_days = std::span(minima_).first(minima_.size() - 1);
  for (int64_t day_count = std::ssize(complete_days) - 1; day_count * kDailyPeriod >= kLongTermDuration; --day_count) {
    const auto minima = complete_days.last(day_count + 1);
    const std::vector<double> changes = list_daily_changes(minima);
    const double rate = get_quantile(changes, 0.5), growth = rate * day_count;
    // Noise makes as many days fall as rise.
    if (rate <= 0 || get_quantile(changes, 1 - kMinRisingDayFraction) < rate / 4) continue;
    const double recent_rate = get_quantile(
        list_daily_changes(complete_days.last(1 + kLongTermDuration / kDailyPeriod)), kMinRisingDayFraction);
    if (recent_rate >= rate / 2 && current_value - minima.front() >= growth / 2) {
      return make_growing_trend(growth, day_count * kDailyPeriod);
    }
  }
  return std::nullopt;
}

}  // namespace jvmwatch
