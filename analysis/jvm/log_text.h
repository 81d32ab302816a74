#pragma once

#include <optional>
#include <string>
#include <string_view>

// Helpers for the text that a JVM prints: thread dumps and crash logs.
namespace jvmwatch {

// Returns the text after the first `opening`, up to `closing` or the end. Empty without `opening`.
std::string_view extract_between(std::string_view text, std::string_view opening, std::string_view closing);

// Parses the non-negative number below 10^15 that starts `text`, after any spaces. The JVM prints a decimal comma in
// some locales.
std::optional<double> parse_decimal(std::string_view text);

// Whether `text` contains one of `markers`, which are separated by '|'.
bool contains_any(std::string_view text, std::string_view markers);

// What a logging framework or a service wrapper writes before each line. The numbers in it vary.
class LinePrefix {
 public:
  LinePrefix() = default;
  explicit LinePrefix(std::string_view example);

  // Returns all of a `line` that has no such prefix.
  std::string_view remove_from(std::string_view line) const;

 private:
  std::string pattern_;  // With '0' for each number, and one space for each run of spaces
};

}  // namespace jvmwatch
