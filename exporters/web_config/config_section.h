#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "exporters/yaml/yaml_file.h"

namespace jvmwatch {

// A YAML mapping with a fixed set of keys, whose letter case does not matter. An unknown or repeated key is an error,
// because it may be a misspelled request for protection. Errors quote no value, because it may be a secret.
class ConfigSection {
 public:
  using Keys = std::initializer_list<std::string_view>;

  // A null `node` is an empty section.
  ConfigSection(const YamlFile& file, const YAML::Node& node, std::string name, Keys keys);

  // False for an absent key. has_value() is also false for a null value.
  bool has_key(std::string_view key) const;
  bool has_value(std::string_view key) const { return !get_node(key).IsNull(); }
  bool has_any_value() const;

  // For a key without a value, these return an empty result or `default_value`.
  ConfigSection get_section(std::string_view key, Keys keys) const;
  std::string get_string(std::string_view key, std::string_view default_value = "") const;
  std::vector<std::string> get_list(std::string_view key) const;
  std::map<std::string, std::string> get_map(std::string_view key) const;
  bool get_bool(std::string_view key) const;
  int get_positive_integer(std::string_view key, int default_value) const;

  // Throws if the value is absent or blank.
  std::string get_required_string(std::string_view key) const;

  // Returns the index of the value in `choices`, ignoring letter case.
  size_t parse_choice(std::string_view key, std::string_view value, Keys choices) const;

  // "PATH:LINE: SECTION.KEY", with the section's line if `key` is absent.
  std::string format_location(std::string_view key) const;
  [[noreturn]] void throw_at(std::string_view key, std::string_view message) const;

 private:
  struct Entry {
    YAML::Node key;
    YAML::Node value;
  };

  YAML::Node get_node(std::string_view key) const;
  std::string qualify_key(std::string_view key) const;

  const YamlFile& file_;
  YAML::Node node_;
  std::string name_;
  std::map<std::string, Entry> entries_;  // By lower-case key
};

// Throws if `text` has a second YAML document, which YamlFile ignores. Inconsistent indentation can start one.
void check_single_document(const std::string& path, const std::string& text);

}  // namespace jvmwatch
