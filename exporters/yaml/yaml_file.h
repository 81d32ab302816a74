#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>

#include "base/units.h"

namespace jvmwatch {

// A parsed YAML configuration file. Every error is a std::runtime_error whose message starts with "PATH:LINE: ".
class YamlFile {
 public:
  static constexpr size_t kMaxBytes = kMiB;

  // Accepts a BOM and CRLF. Throws on a syntax error, or unless the document is a mapping. An empty one counts as such.
  YamlFile(std::string path, std::string_view text);

  // Also throws if `path` is not a readable regular file of at most kMaxBytes.
  static YamlFile load(const std::string& path) { return {path, read_text(path)}; }
  static std::string read_text(const std::string& path);

  const YAML::Node& get_root() const { return root_; }

  // Returns "PATH:LINE: `message`", with the line of `node`.
  std::string format_message(const YAML::Node& node, std::string_view message) const;
  [[noreturn]] void throw_at(const YAML::Node& node, std::string_view message) const;

  // Each throws unless `node` has that type. `key` names it in the message.
  std::string get_string(const YAML::Node& node, std::string_view key) const;
  bool get_bool(const YAML::Node& node, std::string_view key) const;  // YAML 1.1: also yes, no, on and off
  YAML::Node check_mapping(const YAML::Node& node, std::string_view key) const;
  YAML::Node check_sequence(const YAML::Node& node, std::string_view key) const;

 private:
  std::string format_message(const YAML::Mark& mark, std::string_view message) const;

  std::string path_;
  YAML::Node root_;
};

}  // namespace jvmwatch
