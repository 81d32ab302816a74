#include "exporters/yaml/yaml_file.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "os/watched_files.h"

namespace jvmwatch {

std::string YamlFile::read_text(const std::string& path) { return read_regular_file(path, kMaxBytes); }

YamlFile::YamlFile(std::string path, std::string_view text) : path_(std::move(path)) {
  // yaml-cpp detects the encoding by the BOM, but keeps the CR of a CRLF in some scalars.
  std::string normalized;
  for (size_t index = 0; index < text.size(); ++index) {
    if (!text.substr(index).starts_with("\r\n")) normalized += text[index];
  }
  // yaml-cpp accepts a quoted scalar without its closing quote if only blanks follow the last line break.
  if (trim_whitespace(std::string_view(normalized).substr(normalized.rfind('\n') + 1)).empty()) normalized += '#';
  try {
    root_ = YAML::Load(normalized);
  } catch (const YAML::Exception& error) {
    throw std::runtime_error(format_message(error.mark, "invalid YAML: " + error.msg));
  }
  if (root_.IsNull()) root_ = YAML::Node(YAML::NodeType::Map);
  check_mapping(root_, "the document");
}

std::string YamlFile::format_message(const YAML::Mark& mark, std::string_view message) const {
  return escape_control_characters(to_valid_utf8(std::format("{}:{}: {}", path_, std::max(mark.line, 0) + 1, message)));
}

std::string YamlFile::format_message(const YAML::Node& node, std::string_view message) const {
  return format_message(node.IsDefined() ? node.Mark() : YAML::Mark(), message);
}

void YamlFile::throw_at(const YAML::Node& node, std::string_view message) const {
  throw std::runtime_error(format_message(node, message));
}

std::string YamlFile::get_string(const YAML::Node& node, std::string_view key) const {
  if (!node.IsDefined() || !node.IsScalar()) throw_at(node, std::format("{} must be a string", key));
  return node.Scalar();
}

bool YamlFile::get_bool(const YAML::Node& node, std::string_view key) const {
  const std::string text = node.IsDefined() && node.IsScalar() ? to_lowercase(trim_whitespace(node.Scalar())) : "";
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text != "false" && text != "no" && text != "off") throw_at(node, std::format("{} must be true or false", key));
  return false;
}

YAML::Node YamlFile::check_mapping(const YAML::Node& node, std::string_view key) const {
  if (!node.IsDefined() || !node.IsMap()) throw_at(node, std::format("{} must be a mapping", key));
  return node;
}

YAML::Node YamlFile::check_sequence(const YAML::Node& node, std::string_view key) const {
  if (!node.IsDefined() || !node.IsSequence()) throw_at(node, std::format("{} must be a list", key));
  return node;
}

}  // namespace jvmwatch
