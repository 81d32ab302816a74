#pragma once

#include <cstdint>
#include <format>
#include <iterator>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace jvmwatch {

std::string_view trim_whitespace(std::string_view text);
std::string to_lowercase(std::string_view text);  // ASCII only, independent of the locale

// Returns at least one part: unlike std::views::split, an empty `text` gives one empty part.
std::vector<std::string_view> split(std::string_view text, char separator);

// Formats each element with "{}".
std::string join(std::ranges::input_range auto&& elements, std::string_view separator) {
  std::string text;
  for (std::string_view prefix; const auto& element : elements) {
    std::format_to(std::back_inserter(text), "{}{}", prefix, element);
    prefix = separator;
  }
  return text;
}

// Returns 0 if `text` does not start with a number.
uint64_t parse_leading_number(std::string_view text, int base = 10);

// Protobuf strings and Prometheus labels must be valid UTF-8. Converts the JVM's modified UTF-8 (surrogate pairs,
// two-byte NUL), and replaces any other invalid byte with U+FFFD.
std::string to_valid_utf8(std::string_view bytes);

// Truncates valid UTF-8 at a character boundary.
std::string truncate_utf8(std::string text, size_t max_bytes);

// For terminals and logs: writes control characters and bidirectional overrides as \uXXXX.
std::string escape_control_characters(std::string_view text);

}  // namespace jvmwatch
