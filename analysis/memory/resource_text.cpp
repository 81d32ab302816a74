#include "analysis/memory/resource_text.h"

#include <cmath>
#include <format>

#include "analysis/memory/resources.h"
#include "analysis/memory/trend.h"
#include "base/units.h"

namespace jvmwatch {

std::string format_amount(v1::Resource resource, double amount) {
  const std::string_view unit = get_resource_definition(resource).count_unit;
  return unit.empty() ? format_bytes(amount) : format_count(std::llround(amount), unit);
}

std::string format_growth(v1::Resource resource, const v1::Trend& trend) {
  const Duration duration = get_duration(trend);
  if (duration < 1s) {
    return std::format("by {} in {}", format_amount(resource, trend.growth()), format_duration(duration));
  }
  using Unit = std::pair<std::string_view, Seconds>;
  const auto [unit, period] = duration < 2min   ? Unit("s", 1s)
                              : duration < 10h  ? Unit("min", 1min)
                              : duration < 100h ? Unit("h", 1h)
                                                : Unit("day", 24h);
  return std::format("{}/{} for {}", format_amount(resource, trend.growth_per_second() * to_seconds(period)), unit,
                     format_duration(duration));
}

}  // namespace jvmwatch
