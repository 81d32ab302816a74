#include "exporters/mbeans/object_name.h"

#include <algorithm>

#include "base/error.h"

namespace jvmwatch {
namespace {

size_t get_first_character_size(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;
  return size;
}

// JMX has only * and ?. fnmatch() would also interpret brackets, and depends on the locale.
bool matches_wildcards(std::string_view pattern, std::string_view text) {
  bool has_star = false;
  std::string_view pattern_after_star;
  std::string_view text_after_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      has_star = true;
      pattern_after_star = pattern = pattern.substr(1);
      text_after_star = text;
    } else if (pattern.starts_with('?') || pattern.starts_with(text[0])) {
      text.remove_prefix(pattern[0] == '?' ? get_first_character_size(text) : 1);
      pattern.remove_prefix(1);
    } else if (has_star) {
      pattern = pattern_after_star;
      text = text_after_star = text_after_star.substr(get_first_character_size(text_after_star));
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

bool has_wildcard(std::string_view value) {
  for (size_t index = 0; index < value.size(); ++index) {
    if (value[index] == '*' || value[index] == '?') return true;
    if (value[index] == '\\' && value[0] == '"') ++index;
  }
  return false;
}

size_t get_value_size(std::string_view text) {
  if (!text.starts_with('"')) return std::min(text.find_first_of(",=:\"\n"), text.size());
  for (size_t index = 1; index < text.size(); index += text[index] == '\\' ? 2 : 1) {
    if (text[index] == '"') return index + 1;
  }
  throw_error("a quoted value has no closing quote");
}

}  // namespace

const std::string* find_value(const KeyValuePairs& pairs, std::string_view key) {
  const auto pair = std::ranges::find(pairs, key, &KeyValuePairs::value_type::first);
  return pair == pairs.end() ? nullptr : &pair->second;
}

ObjectName ObjectName::parse(std::string_view text) {
  if (text.empty()) text = "*:*";
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw_error("expected DOMAIN:KEY=VALUE");
  ObjectName name{std::string(text.substr(0, colon))};
  for (text.remove_prefix(colon + 1);; text.remove_prefix(1)) {
    if (text.starts_with('*')) {
      name.allows_other_properties = true;
      text.remove_prefix(1);
    } else {
      const std::string_view key = text.substr(0, text.find_first_of(",=:*?\n"));
      if (key.empty() || !text.substr(key.size()).starts_with('=')) throw_error("expected KEY=VALUE or *");
      if (find_value(name.properties, key) != nullptr) throw_error("the key {} is repeated", key);
      text.remove_prefix(key.size() + 1);
      text.remove_prefix(name.properties.emplace_back(key, text.substr(0, get_value_size(text))).second.size());
    }
    if (text.empty()) return name;
    if (text[0] != ',') throw_error("expected a comma before '{}'", text);
  }
}

bool ObjectName::matches(const ObjectName& name) const {
  if (!allows_other_properties && properties.size() != name.properties.size()) return false;
  return matches_wildcards(domain.empty() ? std::string_view("DefaultDomain") : domain, name.domain) &&
         std::ranges::all_of(properties, [&](const auto& property) {
           const auto& [key, pattern] = property;
           const std::string* value = find_value(name.properties, key);
           return value != nullptr && (has_wildcard(pattern) ? matches_wildcards(pattern, *value) : pattern == *value);
         });
}

bool ObjectName::has_properties(const KeyValuePairs& expected) const {
  return std::ranges::all_of(expected, [&](const auto& pair) { return std::ranges::contains(properties, pair); });
}

bool ObjectName::is_equivalent(const ObjectName& other) const {
  return domain == other.domain && allows_other_properties == other.allows_other_properties &&
         properties.size() == other.properties.size() && has_properties(other.properties);
}

}  // namespace jvmwatch
