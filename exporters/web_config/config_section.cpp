#include "exporters/web_config/config_section.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

size_t find_ignoring_case(ConfigSection::Keys words, std::string_view word) {
  return std::ranges::find(words, to_lowercase(trim_whitespace(word)), to_lowercase) - words.begin();
}

// YAML::LoadAll() never returns for some malformed input, so the documents are only scanned.
struct ScalarFinder : YAML::EventHandler {
  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {
    has_scalar = true;
  }
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  bool has_scalar = false;
};

}  // namespace

ConfigSection::ConfigSection(const YamlFile& file, const YAML::Node& node, std::string name, Keys keys)
    : file_(file), node_(node), name_(std::move(name)) {
  if (node.IsNull()) return;
  for (const auto& entry : file.check_mapping(node, name_)) {
    const std::string key = to_lowercase(trim_whitespace(file.get_string(entry.first, "a key")));
    if (find_ignoring_case(keys, key) == keys.size()) {
      file.throw_at(entry.first, std::format("unknown key{}; expected one of {}", name_.empty() ? "" : " in " + name_,
                                             join(keys, ", ")));
    }
    if (!entries_.emplace(key, Entry{entry.first, entry.second}).second) {
      file.throw_at(entry.first, qualify_key(entry.first.Scalar()) + " is repeated");
    }
  }
}

bool ConfigSection::has_key(std::string_view key) const { return entries_.contains(to_lowercase(key)); }

bool ConfigSection::has_any_value() const {
  return std::ranges::any_of(entries_, [](const auto& entry) { return !entry.second.value.IsNull(); });
}

YAML::Node ConfigSection::get_node(std::string_view key) const {
  return has_key(key) ? entries_.at(to_lowercase(key)).value : YAML::Node(YAML::NodeType::Null);
}

std::string ConfigSection::qualify_key(std::string_view key) const {
  return std::format("{}{}{}", name_, name_.empty() ? "" : ".", key);
}

ConfigSection ConfigSection::get_section(std::string_view key, Keys keys) const {
  ConfigSection section(file_, get_node(key), qualify_key(key), keys);
  section.node_.reset(has_key(key) ? entries_.at(to_lowercase(key)).key : node_);
  return section;
}

std::string ConfigSection::get_string(std::string_view key, std::string_view default_value) const {
  return has_value(key) ? file_.get_string(get_node(key), qualify_key(key)) : std::string(default_value);
}

std::string ConfigSection::get_required_string(std::string_view key) const {
  std::string value = get_string(key);
  if (trim_whitespace(value).empty()) throw_at(key, "a value is required");
  return value;
}

std::vector<std::string> ConfigSection::get_list(std::string_view key) const {
  std::vector<std::string> values;
  if (!has_value(key)) return values;
  for (const auto& element : file_.check_sequence(get_node(key), qualify_key(key))) {
    values.emplace_back(trim_whitespace(file_.get_string(element, "each element of " + qualify_key(key))));
  }
  return values;
}

std::map<std::string, std::string> ConfigSection::get_map(std::string_view key) const {
  std::map<std::string, std::string> values;
  if (!has_value(key)) return values;
  for (const auto& entry : file_.check_mapping(get_node(key), qualify_key(key))) {
    if (!entry.second.IsScalar())
      file_.throw_at(entry.first, "each value in " + qualify_key(key) + " must be a string");
    if (!values.emplace(file_.get_string(entry.first, "a key"), trim_whitespace(entry.second.Scalar())).second) {
      file_.throw_at(entry.first, "a key in " + qualify_key(key) + " is repeated");
    }
  }
  return values;
}

bool ConfigSection::get_bool(std::string_view key) const {
  return has_value(key) && file_.get_bool(get_node(key), qualify_key(key));
}

int ConfigSection::get_positive_integer(std::string_view key, int default_value) const {
  if (!has_value(key)) return default_value;
  const std::string text(trim_whitespace(get_string(key)));
  int number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr != text.data() + text.size() || number <= 0) {
    throw_at(key, "expected a positive 32-bit integer");
  }
  return number;
}

size_t ConfigSection::parse_choice(std::string_view key, std::string_view value, Keys choices) const {
  const size_t index = find_ignoring_case(choices, value);
  if (index == choices.size()) throw_at(key, "expected one of " + join(choices, ", "));
  return index;
}

std::string ConfigSection::format_location(std::string_view key) const {
  return file_.format_message(has_key(key) ? entries_.at(to_lowercase(key)).key : node_, qualify_key(key));
}

void ConfigSection::throw_at(std::string_view key, std::string_view message) const {
  throw_error("{}: {}", format_location(key), escape_control_characters(message));
}

void check_single_document(const std::string& path, const std::string& text) {
  std::istringstream input(text);
  YAML::Parser parser(input);
  ScalarFinder first;
  ScalarFinder second;
  try {
    parser.HandleNextDocument(first);
    parser.HandleNextDocument(second);
    if (!second.has_scalar && !parser) return;
  } catch (const YAML::Exception& error) {
    throw_error("{}:{}: invalid YAML after the first document", path, error.mark.line + 1);
  }
  throw_error("{} has more than one YAML document", path);
}

}  // namespace jvmwatch
