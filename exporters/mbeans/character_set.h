#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jvmwatch {

// A set of Unicode code points. Set operations are evaluated here because PCRE2's classes have none.
class CharacterSet {
 public:
  static constexpr char32_t kMaxCodePoint = 0x10FFFF;

  CharacterSet() = default;
  CharacterSet(char32_t first, char32_t last) : ranges_{{first, last}} {}

  // `bounds` has the first and the last character of each range.
  static CharacterSet from_ranges(std::u32string_view bounds);
  static CharacterSet from_characters(std::string_view ascii);

  void add(const CharacterSet& other);
  void add_other_ascii_case();
  CharacterSet get_complement() const;
  CharacterSet intersect(const CharacterSet& other) const;

  bool is_empty() const { return ranges_.empty(); }
  bool operator==(const CharacterSet&) const = default;

  // The text between the brackets of a PCRE2 class.
  std::string format_ranges() const;
  // One PCRE2 item, to which a quantifier can be appended.
  std::string format_item() const;

 private:
  std::vector<std::pair<char32_t, char32_t>> ranges_;  // Sorted, and neither overlapping nor adjacent
};

}  // namespace jvmwatch
