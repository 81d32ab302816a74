#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "exporters/mbeans/character_set.h"

namespace jvmwatch {

// What one character of the subject must be.
struct CharacterClass {
  CharacterSet set;
  std::string categories;   // PCRE2's \p{...} items, which extend `set`
  bool is_negated = false;  // Only with `categories`: otherwise `set` is already the complement

  std::string format_item() const;
};

// Reads the tokens, escapes and character classes of a Java pattern. Errors are std::runtime_error.
class JavaRegexScanner {
 public:
  explicit JavaRegexScanner(std::string_view pattern);

  bool is_at_end() const { return rest_.empty(); }
  bool is_next(std::u32string_view token) const { return rest_.starts_with(token); }
  bool is_next_one_of(std::u32string_view characters) const { return !is_at_end() && characters.contains(rest_[0]); }
  bool skip(std::u32string_view token);
  void expect(char32_t token);
  char32_t take_character();
  std::optional<size_t> peek_digit(size_t base = 10, size_t offset = 0) const;
  std::string take_name(char32_t terminator);

  // Reads a literal, an escape or a bracketed class. Like Java without UNICODE_CASE, ignores only the case of ASCII.
  CharacterClass take_class(bool ignores_case);

 private:
  CharacterClass take_bracketed_class(bool ignores_case, bool is_nested);
  CharacterClass take_class_member(bool ignores_case, bool allows_range);
  std::optional<CharacterClass> take_predefined_class(bool ignores_case);
  char32_t take_literal();
  char32_t take_digits(size_t base, size_t min_count, size_t max_count);

  std::u32string text_;
  std::u32string_view rest_;
};

}  // namespace jvmwatch
