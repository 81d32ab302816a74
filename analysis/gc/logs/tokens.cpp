#include "analysis/gc/logs/tokens.h"

#include <array>
#include <chrono>

namespace jvmwatch::gc_logs {
namespace {

constexpr bool is_decimal_separator(char c) { return c == '.' || c == ','; }

struct Decimal {
  static constexpr int64_t kScale = 1'000'000'000;

  // `unit` is at most 2^30.
  std::optional<int64_t> multiply(int64_t unit, int64_t limit) const {
    int64_t product = 0;
    if (__builtin_mul_overflow(integer, unit, &product) || product > limit) return std::nullopt;
    return product + billionths * unit / kScale;
  }

  int64_t integer = 0, billionths = 0;
};

[[gnu::always_inline]] inline std::optional<Decimal> consume_decimal(std::string_view& text) {
  static constexpr auto kWeights =
      std::to_array<int64_t>({100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1'000, 100, 10, 1});
  const auto integer = consume_integer(text);
  if (!integer) return std::nullopt;
  int64_t billionths = 0;
  if (text.size() >= 2 && is_decimal_separator(text[0]) && is_digit(text[1])) {
    size_t size = 1;
    for (; size < text.size() && is_digit(text[size]); ++size) {
      if (size <= kWeights.size()) billionths += (text[size] - '0') * kWeights[size - 1];
    }
    text.remove_prefix(size);
  }
  return Decimal{.integer = *integer, .billionths = billionths};
}

[[gnu::always_inline]] inline std::optional<Duration> scale_duration(const Decimal& number, Duration unit,
                                                                     Duration limit) {
  return number.multiply(unit.count(), limit.count()).transform([](int64_t nanos) { return Duration(nanos); });
}

}  // namespace

std::optional<Duration> consume_duration(std::string_view& text, Duration limit) {
  std::string_view rest = text;
  const auto number = consume_decimal(rest);
  if (!number) return std::nullopt;
  consume_prefix(rest, " ");
  Duration unit = 1s;
  if (consume_prefix(rest, "ms")) {
    unit = 1ms;
  } else if (consume_prefix(rest, "ns")) {
    unit = 1ns;
  } else if (!consume_prefix(rest, "secs") && !consume_prefix(rest, "seconds") && !consume_prefix(rest, "sec") &&
             !consume_prefix(rest, "s")) {
    return std::nullopt;
  }
  const auto duration = scale_duration(*number, unit, limit);
  if (duration) text = rest;
  return duration;
}

[[gnu::flatten]] std::optional<Duration> consume_trailing_duration(std::string_view& text) {
  constexpr size_t kMaxUnitBytes = std::string_view(" seconds").size();
  size_t start = text.size();
  while (start > 0 && text.size() - start < kMaxUnitBytes && !is_digit(text[start - 1])) --start;
  while (start > 0 && is_digit(text[start - 1])) --start;
  if (start > 1 && is_decimal_separator(text[start - 1]) && is_digit(text[start - 2])) {
    for (--start; start > 0 && is_digit(text[start - 1]);) --start;
  }
  if (start > 0 && text[start - 1] == '-') return std::nullopt;
  std::string_view token = text.substr(start);
  const auto duration = consume_duration(token);
  if (!duration || !token.empty()) return std::nullopt;
  text = text.substr(0, start);
  while (text.ends_with(' ') || text.ends_with(',')) text.remove_suffix(1);
  return duration;
}

std::optional<Duration> consume_seconds(std::string_view& text, Duration limit) {
  std::string_view rest = text;
  const auto number = consume_decimal(rest);
  const auto duration = number ? scale_duration(*number, 1s, limit) : std::nullopt;
  if (duration) text = rest;
  return duration;
}

std::optional<int64_t> consume_size(std::string_view& text) {
  constexpr int64_t kMaxBytes = int64_t{1} << 45;
  std::string_view rest = text;
  const auto number = consume_decimal(rest);
  if (!number || rest.empty()) return std::nullopt;
  const int shift = rest[0] == 'B' ? 0 : rest[0] == 'K' ? 10 : rest[0] == 'M' ? 20 : rest[0] == 'G' ? 30 : -1;
  const auto bytes = shift < 0 ? std::nullopt : number->multiply(int64_t{1} << shift, kMaxBytes);
  if (bytes) text = rest.substr(1);
  return bytes;
}

[[gnu::flatten]] std::optional<SizeChange> consume_size_change(std::string_view& text) {
  std::string_view rest = text;
  SizeChange change;
  const auto consume_usage = [&] {
    change.after = consume_size(rest).value_or(kUnknown);
    if (change.after == kUnknown) return false;
    std::string_view capacity = consume_parentheses(rest).value_or("");
    change.capacity = consume_size(capacity).value_or(kUnknown);
    return true;
  };
  if (!consume_usage()) return std::nullopt;
  if (consume_prefix(rest, "->")) {
    change.before = change.after;
    if (!consume_usage()) return std::nullopt;
  } else if (change.capacity == kUnknown) {
    return std::nullopt;
  }
  text = rest;
  return change;
}

std::optional<std::string_view> consume_parentheses(std::string_view& text) {
  constexpr size_t kMaxBytes = 80;
  if (!text.starts_with('(')) return std::nullopt;
  int depth = 0;
  for (size_t i = 0; i < std::min(text.size(), kMaxBytes); ++i) {
    depth += text[i] == '(' ? 1 : text[i] == ')' ? -1 : 0;
    if (depth > 0) continue;
    const std::string_view content = text.substr(1, i - 1);
    text.remove_prefix(i + 1);
    return content;
  }
  return std::nullopt;
}

[[gnu::flatten]] std::optional<UnixTime> parse_date(std::string_view text) {
  namespace chrono = std::chrono;
  if (text.size() < 19 || text[4] != '-' || text[7] != '-' || text[13] != ':' || text[16] != ':') return std::nullopt;
  bool is_valid = true;
  const auto parse_field = [&](size_t index, size_t size) {
    int value = 0;
    for (size_t i = index; i < index + size; ++i) {
      const char c = text[i];
      is_valid = is_valid && is_digit(c);
      value = 10 * value + (c - '0');
    }
    return value;
  };
  const int year = parse_field(0, 4);
  const chrono::year_month_day date = chrono::year(year) / parse_field(5, 2) / parse_field(8, 2);
  Duration time = 1h * parse_field(11, 2) + 1min * parse_field(14, 2) + 1s * parse_field(17, 2);
  if (text.size() >= 23 && is_decimal_separator(text[19])) time += 1ms * parse_field(20, 3);
  if (text.size() >= 28 && (text[23] == '+' || text[23] == '-')) {
    time += (text[23] == '+' ? -1 : 1) *
            (1h * parse_field(24, 2) + 1min * parse_field(text[26] == ':' && text.size() > 28 ? 27 : 26, 2));
  }
  if (!is_valid || !date.ok() || year < 1970 || year > 2099) return std::nullopt;
  return chrono::sys_days(date) + time;
}

}  // namespace jvmwatch::gc_logs
