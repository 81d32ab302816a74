#include "analysis/jvm/log_text.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/text.h"

namespace jvmwatch {
namespace {

// Removes one character, or a run of digits or of spaces, from `text`. Returns its symbol in a LinePrefix pattern.
char remove_prefix_token(std::string_view& text) {
  const char symbol = text[0] >= '0' && text[0] <= '9' ? '0' : text[0];
  const bool is_run = symbol == '0' || symbol == ' ';
  text.remove_prefix(is_run ? std::min(text.find_first_not_of(symbol == '0' ? "0123456789" : " "), text.size()) : 1);
  return symbol;
}

}  // namespace

std::string_view extract_between(std::string_view text, std::string_view opening, std::string_view closing) {
  const size_t start = text.find(opening);
  if (start == text.npos) return {};
  text.remove_prefix(start + opening.size());
  return text.substr(0, text.find(closing));
}

std::optional<double> parse_decimal(std::string_view text) {
  constexpr size_t kMaxCharacters = 32;
  std::string digits(trim_whitespace(text).substr(0, kMaxCharacters));
  std::ranges::replace(digits, ',', '.');
  double number = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::fixed);
  return number >= 0 && number < 1e15 ? std::optional(number) : std::nullopt;
}

bool contains_any(std::string_view text, std::string_view markers) {
  return std::ranges::any_of(markers | std::views::split('|'),
                             [&](const auto& marker) { return text.contains(std::string_view(marker)); });
}

LinePrefix::LinePrefix(std::string_view example) {
  for (example = trim_whitespace(example); !example.empty();) pattern_ += remove_prefix_token(example);
}

std::string_view LinePrefix::remove_from(std::string_view line) const {
  if (pattern_.empty()) return line;
  std::string_view rest = trim_whitespace(line);
  for (const char symbol : pattern_) {
    if (rest.empty() || remove_prefix_token(rest) != symbol) return line;
  }
  return rest;
}

}  // namespace jvmwatch
