#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jvmwatch {

using KeyValuePairs = std::vector<std::pair<std::string, std::string>>;

// Returns null if `key` is absent.
const std::string* find_value(const KeyValuePairs& pairs, std::string_view key);

// A javax.management.ObjectName, which may be a pattern.
struct ObjectName {
  // Throws std::runtime_error if `text` is malformed.
  static ObjectName parse(std::string_view text);

  // Whether this pattern selects `name` in a query of an MBean server.
  bool matches(const ObjectName& name) const;
  bool has_properties(const KeyValuePairs& expected) const;
  // Ignores the order of the properties, and does not expand wildcards.
  bool is_equivalent(const ObjectName& other) const;

  std::string domain;
  KeyValuePairs properties;  // In their original order. Values keep their quotes and escapes
  bool allows_other_properties = false;
};

}  // namespace jvmwatch
