#include "base/units.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

std::string format_with_unit(double value, std::string_view unit) {
  return std::format("{:.{}f} {}", value, std::abs(value) < 9.95 ? 1 : 0, unit);
}

}  // namespace

uint64_t parse_size(std::string_view text) {
  const std::string size = to_lowercase(trim_whitespace(text));
  double number = -1;
  const char* end = std::from_chars(size.data(), size.data() + size.size(), number, std::chars_format::fixed).ptr;
  std::string_view unit = trim_whitespace(end);
  if (const size_t power = unit.empty() ? unit.npos : std::string_view("kmgt").find(unit[0]); power != unit.npos) {
    number = std::ldexp(number, 10 * static_cast<int>(power + 1));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  const bool is_in_range = number >= 0 && number < 0x1p62;
  if (!is_in_range || (!unit.empty() && unit != "b")) throw_error("'{}' is not a size such as 512k, 64m or 1g", text);
  return static_cast<uint64_t>(number);
}

std::string format_bytes(double bytes) {
  if (std::abs(bytes) < 1024) return std::format("{:.0f} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  bytes /= 1024;
  while (std::abs(bytes) >= 1023.5 && unit + 1 < kUnits.size()) {
    bytes /= 1024;
    ++unit;
  }
  return format_with_unit(bytes, kUnits[unit]);
}

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_count(uint64_t count, std::string_view noun) {
  return std::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds < 0.9995e-3) return std::format("{:.0f} µs", seconds * 1e6);
  if (seconds < 0.9995) return format_with_unit(seconds * 1e3, "ms");
  if (seconds < 59.5) return format_with_unit(seconds, "s");
  const int64_t total_seconds = std::llround(seconds);
  if (total_seconds < 3600) return std::format("{} min {} s", total_seconds / 60, total_seconds % 60);
  if (total_seconds < 86400) return std::format("{} h {} min", total_seconds / 3600, total_seconds / 60 % 60);
  return std::format("{} d {} h", total_seconds / 86400, total_seconds / 3600 % 24);
}

}  // namespace jvmwatch
