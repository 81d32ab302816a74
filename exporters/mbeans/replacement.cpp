#include "exporters/mbeans/replacement.h"

#include <utility>

namespace jvmwatch {

Result<Replacement> Replacement::parse(std::string_view text, const TranslatedRegex& regex) {
  Replacement replacement;
  const auto take_character = [&] { return std::exchange(text, text.substr(1))[0]; };
  const auto is_digit_next = [&] { return !text.empty() && text[0] >= '0' && text[0] <= '9'; };
  while (!text.empty()) {
    const char c = take_character();
    if (c == '\\' && text.empty()) return make_error("it ends with a backslash");
    if (c != '$') {
      replacement.literal_text_ += c == '\\' ? take_character() : c;
      continue;
    }
    size_t group = 0;
    if (text.starts_with('{') && text.contains('}')) {
      const std::string_view name = text.substr(1, text.find('}') - 1);
      const auto named = regex.group_numbers.find(name);
      if (named == regex.group_numbers.end()) return make_error("the pattern has no group named {}", name);
      group = named->second;
      text.remove_prefix(name.size() + 2);
    } else {
      if (!is_digit_next()) return make_error("$ must be followed by a group number or {{name}}");
      group = take_character() - '0';
      if (group > regex.group_count) return make_error("the pattern has no group {}", group);
      while (is_digit_next() && group * 10 + (text[0] - '0') <= regex.group_count) {
        group = group * 10 + (take_character() - '0');
      }
    }
    replacement.references_.push_back({replacement.literal_text_.size(), group});
  }
  return replacement;
}

std::string Replacement::expand(const Regex::Groups& groups) const {
  std::string text;
  size_t start = 0;
  for (const auto& [offset, group] : references_) {
    text.append(literal_text_, start, offset - start).append(groups.at(group));
    start = offset;
  }
  text.append(literal_text_, start);
  return text;
}

std::set<size_t> Replacement::list_groups() const {
  std::set<size_t> groups;
  for (const GroupReference& reference : references_) groups.insert(reference.group);
  return groups;
}

}  // namespace jvmwatch
