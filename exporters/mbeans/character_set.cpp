#include "exporters/mbeans/character_set.h"

#include <algorithm>
#include <cstdint>
#include <format>

namespace jvmwatch {
namespace {

std::string format_code_point(char32_t c) {
  const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
  return is_letter ? std::string(1, static_cast<char>(c)) : std::format("\\x{{{:x}}}", static_cast<uint32_t>(c));
}

}  // namespace

CharacterSet CharacterSet::from_ranges(std::u32string_view bounds) {
  CharacterSet set;
  for (size_t index = 0; index + 1 < bounds.size(); index += 2) set.add({bounds[index], bounds[index + 1]});
  return set;
}

CharacterSet CharacterSet::from_characters(std::string_view ascii) {
  CharacterSet set;
  for (const unsigned char c : ascii) set.add({c, c});
  return set;
}

void CharacterSet::add(const CharacterSet& other) {
  decltype(ranges_) merged;
  std::ranges::merge(ranges_, other.ranges_, std::back_inserter(merged));
  ranges_.clear();
  for (const auto& [first, last] : merged) {
    if (ranges_.empty() || first > ranges_.back().second + 1) ranges_.emplace_back(first, last);
    ranges_.back().second = std::max(ranges_.back().second, last);
  }
}

void CharacterSet::add_other_ascii_case() {
  for (const auto& [first, last] : intersect(from_ranges(U"AZaz")).ranges_) add({first ^ 0x20U, last ^ 0x20U});
}

CharacterSet CharacterSet::get_complement() const {
  CharacterSet complement;
  char32_t next = 0;
  for (const auto& [first, last] : ranges_) {
    if (first > next) complement.ranges_.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (next <= kMaxCodePoint) complement.ranges_.emplace_back(next, kMaxCodePoint);
  return complement;
}

CharacterSet CharacterSet::intersect(const CharacterSet& other) const {
  CharacterSet excluded = get_complement();
  excluded.add(other.get_complement());
  return excluded.get_complement();
}

std::string CharacterSet::format_ranges() const {
  std::string text;
  for (const auto& [first, last] : ranges_) {
    text += format_code_point(first);
    if (last != first) text += "-" + format_code_point(last);
  }
  return text;
}

std::string CharacterSet::format_item() const {
  if (ranges_.empty()) return "[^\\s\\S]";
  const bool is_single = ranges_.size() == 1 && ranges_[0].first == ranges_[0].second;
  return is_single ? format_ranges() : "[" + format_ranges() + "]";
}

}  // namespace jvmwatch
