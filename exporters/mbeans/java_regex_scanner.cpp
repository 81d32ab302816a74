#include "exporters/mbeans/java_regex_scanner.h"

#include <boost/locale/utf.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

using NamedRanges = std::pair<std::string_view, std::u32string_view>;

constexpr NamedRanges kEscapeClasses[] = {
    {"d", U"09"},
    {"w", U"09AZ__az"},
    {"s", U"\t\r  "},
    {"h", U"\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"},
};

constexpr NamedRanges kPosixClasses[] = {
    {"Lower", U"az"},     {"Upper", U"AZ"},     {"Alpha", U"AZaz"},    {"Digit", U"09"},
    {"Alnum", U"09AZaz"}, {"Graph", U"!~"},     {"Print", U" ~"},      {"Punct", U"!/:@[`{~"},
    {"Blank", U"\t\t  "}, {"Space", U"\t\r  "}, {"XDigit", U"09AFaf"}, {"ASCII", {U"\0\x7f", 2}},
};

constexpr std::string_view kUnicodeCategories[] = {"L", "Lu", "Ll", "M", "N", "Nd", "P", "S", "Z"};

bool is_ascii_alphanumeric(char32_t c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

// Java also rewrites each character between \Q and \E as an escape before it parses.
std::u32string decode_and_unquote(std::string_view pattern) {
  using Utf8 = boost::locale::utf::utf_traits<char>;
  const std::string valid = to_valid_utf8(pattern);
  std::u32string text;
  bool is_quoted = false;
  bool is_escaped = false;
  for (const char *next = valid.data(), *end = next + valid.size(); next < end;) {
    const char32_t c = Utf8::decode_valid(next);
    if (c == '\\' && !is_escaped && *next == (is_quoted ? 'E' : 'Q')) {
      is_quoted = !is_quoted;
      ++next;
    } else if (is_quoted) {
      const std::string escape = std::format("\\x{{{:x}}}", static_cast<uint32_t>(c));
      text.append(escape.begin(), escape.end());
    } else {
      text += c;
      is_escaped = c == '\\' && !is_escaped;
    }
  }
  return text;
}

}  // namespace

std::string CharacterClass::format_item() const {
  if (categories.empty()) return set.format_item();
  return std::format("[{}{}{}]", is_negated ? "^" : "", set.format_ranges(), categories);
}

JavaRegexScanner::JavaRegexScanner(std::string_view pattern) : text_(decode_and_unquote(pattern)), rest_(text_) {}

bool JavaRegexScanner::skip(std::u32string_view token) {
  if (!is_next(token)) return false;
  rest_.remove_prefix(token.size());
  return true;
}

void JavaRegexScanner::expect(char32_t token) {
  if (!skip({&token, 1})) throw_error("missing {}", static_cast<char>(token));
}

char32_t JavaRegexScanner::take_character() {
  if (is_at_end()) throw_error("unexpected end");
  return std::exchange(rest_, rest_.substr(1))[0];
}

std::optional<size_t> JavaRegexScanner::peek_digit(size_t base, size_t offset) const {
  if (offset >= rest_.size() || !is_ascii_alphanumeric(rest_[offset])) return std::nullopt;
  const size_t digit = rest_[offset] <= '9' ? rest_[offset] - '0' : (rest_[offset] | 0x20) - 'a' + 10;
  return digit < base ? std::optional(digit) : std::nullopt;
}

std::string JavaRegexScanner::take_name(char32_t terminator) {
  std::string name;
  while (!is_at_end() && is_ascii_alphanumeric(rest_[0])) name += static_cast<char>(take_character());
  if (name.empty() || name[0] <= '9' || !skip({&terminator, 1})) {
    throw_error("expected a name of letters and digits, then {}", static_cast<char>(terminator));
  }
  return name;
}

char32_t JavaRegexScanner::take_digits(size_t base, size_t min_count, size_t max_count) {
  char32_t value = 0;
  size_t count = 0;
  for (; count < max_count && peek_digit(base); ++count, take_character()) value = value * base + *peek_digit(base);
  if (count < min_count) throw_error("expected {} digits in base {}", min_count, base);
  if (value > CharacterSet::kMaxCodePoint || (value >= 0xD800 && value < 0xE000)) {
    throw_error("code point {:#x} is not supported", static_cast<uint32_t>(value));
  }
  return value;
}

char32_t JavaRegexScanner::take_literal() {
  if (!skip(U"\\")) return take_character();
  const char32_t c = take_character();
  if (!is_ascii_alphanumeric(c)) return c;
  if (const size_t index = std::u32string_view(U"tnrfae").find(c); index != std::u32string_view::npos) {
    return U"\t\n\r\f\a\x1b"[index];
  }
  if (c == '0') return take_digits(8, 1, peek_digit(4) ? 3 : 2);
  if (c == 'u') return take_digits(16, 4, 4);
  if (c == 'c') return take_character() ^ 0x40U;
  if (c != 'x') throw_error("\\{} is not supported here", static_cast<char>(c));
  if (!skip(U"{")) return take_digits(16, 2, 2);
  const char32_t value = take_digits(16, 1, 8);
  expect('}');
  return value;
}

std::optional<CharacterClass> JavaRegexScanner::take_predefined_class(bool ignores_case) {
  if (rest_.size() < 2 || rest_[0] != '\\' || !std::u32string_view(U"dDwWsShHpP").contains(rest_[1])) {
    return std::nullopt;
  }
  take_character();
  const auto letter = static_cast<char>(take_character());
  const auto make_class = [&](std::u32string_view bounds) {
    const CharacterSet set = CharacterSet::from_ranges(bounds);
    return CharacterClass{letter >= 'a' ? set : set.get_complement()};
  };
  for (const auto& [name, bounds] : kEscapeClasses) {
    if (name[0] == (letter | 0x20)) return make_class(bounds);
  }
  const std::string name = skip(U"{") ? take_name('}') : std::string(1, static_cast<char>(take_character()));
  // The effect of (?i) on these depends on the JDK's version.
  if (ignores_case && (name == "Lower" || name == "Upper" || name == "Ll" || name == "Lu")) {
    throw_error("\\{}{{{}}} is not supported with (?i)", letter, name);
  }
  const auto* posix_class = std::ranges::find(kPosixClasses, name, &NamedRanges::first);
  if (posix_class != std::end(kPosixClasses)) return make_class(posix_class->second);
  if (!std::ranges::contains(kUnicodeCategories, name)) throw_error("\\{}{{{}}} is not supported", letter, name);
  return CharacterClass{.categories = std::format("\\{}{{{}}}", letter, name)};
}

CharacterClass JavaRegexScanner::take_class_member(bool ignores_case, bool allows_range) {
  if (auto predefined = take_predefined_class(ignores_case)) return std::move(*predefined);
  const char32_t first = take_literal();
  const char32_t last = allows_range && !is_next(U"-]") && !is_next(U"-[") && skip(U"-") ? take_literal() : first;
  if (last < first) throw_error("a character range is out of order");
  CharacterSet set(first, last);
  if (ignores_case) set.add_other_ascii_case();
  return {set};
}

// Accepts only the combinations of negation, nesting and && that have the same meaning in every JDK.
CharacterClass JavaRegexScanner::take_bracketed_class(bool ignores_case, bool is_nested) {
  const bool is_negated = skip(U"^");
  CharacterClass result;
  bool has_intersection = false;
  for (bool is_first = true; is_first || !skip(U"]"); is_first = false) {
    if (is_at_end()) throw_error("missing ]");
    const bool is_intersection = skip(U"&&");
    if (!skip(U"[")) {
      if (is_intersection || has_intersection) throw_error("&& is supported only as in [a-z&&[^c]]");
      const CharacterClass member = take_class_member(ignores_case, true);
      result.set.add(member.set);
      result.categories += member.categories;
      continue;
    }
    if (is_negated || is_nested) throw_error("a class within a negated or nested class is not supported");
    const CharacterClass operand = take_bracketed_class(ignores_case, true);
    if (!operand.categories.empty() || (is_intersection && !result.categories.empty())) {
      throw_error("a Unicode category is not supported with && or in a nested class");
    }
    if (is_intersection ? is_first : has_intersection) throw_error("&& is supported only as in [a-z&&[^c]]");
    has_intersection = is_intersection;
    if (is_intersection) {
      result.set = result.set.intersect(operand.set);
    } else {
      result.set.add(operand.set);
    }
  }
  result.is_negated = is_negated && !result.categories.empty();
  if (is_negated && !result.is_negated) result.set = result.set.get_complement();
  return result;
}

CharacterClass JavaRegexScanner::take_class(bool ignores_case) {
  return skip(U"[") ? take_bracketed_class(ignores_case, false) : take_class_member(ignores_case, false);
}

}  // namespace jvmwatch
