#include "exporters/mbeans/naming.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/text.h"

namespace jvmwatch {
namespace {

bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii_uppercase(char c) { return c >= 'A' && c <= 'Z'; }

std::optional<double> parse_unsigned_double(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  if (text == "NaN") return Limits::quiet_NaN();
  if (text == "Infinity") return Limits::infinity();
  std::string digits = to_lowercase(text);
  if (digits.ends_with('d') || digits.ends_with('f')) digits.pop_back();
  const bool is_hexadecimal = digits.starts_with("0x") && digits.contains('p');
  if (digits.empty() || (!is_ascii_digit(digits[0]) && digits[0] != '.')) return std::nullopt;
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data() + (is_hexadecimal ? 2 : 0), end, value,
                                      is_hexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (result.ptr != end) return std::nullopt;
  if (result.ec == std::errc::result_out_of_range) return digits.contains('-') ? 0 : Limits::infinity();
  return value;
}

}  // namespace

std::string to_snake_case(std::string_view name) {
  std::string result;
  for (const char c : name) {
    const bool starts_word =
        is_ascii_uppercase(c) && !result.empty() && !is_ascii_uppercase(result.back()) && result.back() != '_';
    if (starts_word) result += '_';
    result += c;
  }
  return to_lowercase(result);
}

std::string to_safe_name(std::string_view name) {
  std::string result = !name.empty() && is_ascii_digit(name[0]) ? "_" : "";
  for (const char c : name) {
    if (is_ascii_digit(c) || is_ascii_uppercase(c) || (c >= 'a' && c <= 'z') || c == ':') {
      result += c;
    } else if (!result.ends_with('_')) {
      result += '_';
    }
  }
  return result;
}

std::string strip_reserved_suffixes(std::string name) {
  constexpr std::string_view kSuffixes[] = {"_total", "_created", "_bucket", "_info"};
  while (true) {
    const auto* suffix = std::ranges::find_if(kSuffixes, [&](std::string_view text) { return name.ends_with(text); });
    if (suffix == std::end(kSuffixes)) return name;
    if (name == *suffix) return name.substr(1);
    name.resize(name.size() - suffix->size());
  }
}

std::optional<double> parse_java_double(std::string_view text) {
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return parse_unsigned_double(text).transform([&](double value) { return is_negative ? -value : value; });
}

}  // namespace jvmwatch
