#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include "base/text.h"
#include "exporters/mbeans/config.h"
#include "exporters/mbeans/naming.h"
#include "exporters/yaml/yaml_file.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxRuleCount = 2000;
constexpr size_t kMaxVisitedNodeCount = 200000;  // Aliases can expand a small file exponentially
constexpr int kMaxMergeDepth = 16;

// The number that YAML 1.1 assigns to an unquoted scalar.
std::optional<double> parse_yaml_number(const YAML::Node& node) {
  std::string text = node.Scalar();
  if (node.Tag() != "?" || text.starts_with('_')) return std::nullopt;
  std::erase(text, '_');
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.erase(0, 1);
  if (to_lowercase(text) == ".inf") return sign * std::numeric_limits<double>::infinity();
  if (to_lowercase(text) == ".nan") return std::numeric_limits<double>::quiet_NaN();
  for (const auto& [prefix, base] : {std::pair<std::string_view, int>{"0x", 16}, {"0b", 2}, {"0", 8}}) {
    if (!text.starts_with(prefix)) continue;
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data() + prefix.size(), end, value, base);
    if (result.ec == std::errc() && result.ptr == end) return sign * static_cast<double>(value);
  }
  if (text.find_first_not_of("0123456789.eE+-") != std::string::npos) return std::nullopt;
  return parse_java_double(text).transform([&](double value) { return sign * value; });
}

class ConfigParser {
 public:
  explicit ConfigParser(const YamlFile& file) : file_(file) {}

  MbeanConfig parse() {
    Mapping root = read_mapping(file_.get_root(), "the document");
    for (const char* key : {"hostPort", "jmxUrl"}) {
      if (const auto node = take_node(root, key); node && !node->Scalar().empty()) {
        file_.throw_at(*node, std::format("{} is not supported: the agent reads the MBeans of its own JVM", key));
      }
    }
    // The HTTP server reads httpServer itself. The others serve only remote connections.
    for (const char* key : {"httpServer", "username", "password", "ssl"}) root.erase(key);
    if (const auto node = take_node(root, "openTelemetry"))
      warn(*node, "openTelemetry is ignored; use the otlp option");
    if (const auto node = take_node(root, "startDelaySeconds")) {
      const double seconds = read_number(*node, "startDelaySeconds");
      const bool is_in_range = seconds >= 0 && seconds <= INT32_MAX;
      if (!is_in_range) file_.throw_at(*node, "startDelaySeconds must be 0 to 2147483647");
      config_.start_delay = to_duration(Seconds(seconds));
    }
    take_bool(root, "lowercaseOutputName", config_.has_lowercase_names);
    take_bool(root, "lowercaseOutputLabelNames", config_.has_lowercase_label_names);
    take_bool(root, "inferCounterTypeFromName", config_.infers_counter_type);
    take_bool(root, "excludeJvmMetrics", config_.excludes_jvm_metrics);
    take_bool(root, "autoExcludeObjectNameAttributes", config_.excludes_unsupported_attributes);
    config_.included_names = take_names(root, "includeObjectNames", "whitelistObjectNames");
    config_.excluded_names =
        take_names(root, "excludeObjectNames", "blacklistObjectNames").value_or(std::vector<ObjectName>());
    config_.included_attributes = take_attribute_filter(root, "includeObjectNameAttributes");
    config_.excluded_attributes = take_attribute_filter(root, "excludeObjectNameAttributes");
    for (const YAML::Node& node : take_list(root, "metricCustomizers")) {
      config_.customizers.push_back(read_customizer(node));
    }
    if (!root.contains("rules")) config_.rules.emplace_back();
    for (const YAML::Node& node : take_list(root, "rules")) {
      if (config_.rules.size() == kMaxRuleCount) file_.throw_at(node, std::format("more than {} rules", kMaxRuleCount));
      config_.rules.push_back(read_rule(node));
    }
    warn_of_unknown_keys(root);
    return std::move(config_);
  }

 private:
  // Assigning to a YAML::Node changes the document, so entries are only ever constructed.
  struct Entry {
    const YAML::Node key;
    const YAML::Node value;
  };
  using Mapping = std::map<std::string, Entry>;

  void warn(const YAML::Node& node, std::string_view message) {
    config_.warnings.push_back(file_.format_message(node, message));
  }

  void warn_of_unknown_keys(const Mapping& remaining) {
    for (const auto& [key, entry] : remaining) {
      if (unknown_keys_.insert(key).second) warn(entry.key, std::format("unknown key {} is ignored", key));
    }
  }

  void count_nodes(const YAML::Node& node) {
    visited_node_count_ += node.size() + 1 + node.Scalar().size() / 64;
    if (visited_node_count_ > kMaxVisitedNodeCount) {
      file_.throw_at(node, std::format("the document has more than {} nodes", kMaxVisitedNodeCount));
    }
  }

  // As in SnakeYAML, the last of two equal keys wins, and << merges other mappings.
  Mapping read_mapping(const YAML::Node& node, std::string_view description, int depth = 0) {
    if (depth > kMaxMergeDepth) file_.throw_at(node, std::format("<< is nested more than {} deep", kMaxMergeDepth));
    count_nodes(node);
    Mapping mapping;
    for (const auto& pair : file_.check_mapping(node, description)) {
      const std::string key = read_string(pair.first, "a key");
      mapping.erase(key);
      mapping.emplace(key, Entry{pair.first, pair.second});
    }
    if (const auto merged = take_node(mapping, "<<")) {
      if (!merged->IsSequence()) return merge_mapping(std::move(mapping), *merged, depth);
      for (const YAML::Node& source : *merged) mapping = merge_mapping(std::move(mapping), source, depth);
    }
    return mapping;
  }

  Mapping merge_mapping(Mapping mapping, const YAML::Node& source, int depth) {
    mapping.merge(read_mapping(source, "<<", depth + 1));
    return mapping;
  }

  std::string read_string(const YAML::Node& node, std::string_view key) {
    count_nodes(node);
    return to_valid_utf8(file_.get_string(node, key));
  }

  double read_number(const YAML::Node& node, std::string_view key) {
    const auto number = parse_yaml_number(node).or_else([&] { return parse_java_double(node.Scalar()); });
    if (!number) file_.throw_at(node, std::format("{} must be a number", key));
    return *number;
  }

  // A key without a value counts as absent.
  static std::optional<YAML::Node> take_node(Mapping& mapping, const std::string& key) {
    const auto entry = mapping.extract(key);
    if (!entry || entry.mapped().value.IsNull()) return std::nullopt;
    return entry.mapped().value;
  }

  // For a key whose absence has another meaning than an empty value.
  std::optional<YAML::Node> take_nonempty_node(Mapping& mapping, const std::string& key) {
    if (const auto entry = mapping.find(key); entry != mapping.end() && entry->second.value.IsNull()) {
      file_.throw_at(entry->second.key, std::format("{} has no value", key));
    }
    return take_node(mapping, key);
  }

  YAML::Node take_required_node(Mapping& mapping, const std::string& key, const YAML::Node& parent) {
    const auto node = take_node(mapping, key);
    if (!node) file_.throw_at(parent, std::format("{} is missing", key));
    return *node;
  }

  void take_bool(Mapping& mapping, const std::string& key, bool& result) {
    if (const auto node = take_node(mapping, key)) result = file_.get_bool(*node, key);
  }

  YAML::Node take_list(Mapping& mapping, const std::string& key) {
    const auto node = take_nonempty_node(mapping, key);
    return node ? file_.check_sequence(*node, key) : YAML::Node(YAML::NodeType::Sequence);
  }

  std::set<std::string, std::less<>> read_attribute_names(const YAML::Node& list) {
    std::set<std::string, std::less<>> names;
    for (const YAML::Node& node : list) names.insert(read_string(node, "an attribute name"));
    return names;
  }

  ObjectName read_object_name(const YAML::Node& node) {
    const std::string text = read_string(node, "an object name");
    try {
      return ObjectName::parse(text);
    } catch (const std::runtime_error& error) {
      file_.throw_at(node, std::format("invalid object name '{}': {}", text, error.what()));
    }
  }

  std::optional<std::vector<ObjectName>> take_names(Mapping& root, const char* key, const char* old_key) {
    if (root.contains(key)) {
      root.erase(old_key);
    } else if (root.contains(old_key)) {
      key = old_key;
    } else {
      return std::nullopt;
    }
    std::vector<ObjectName> names;
    for (const YAML::Node& node : take_list(root, key)) names.push_back(read_object_name(node));
    return names;
  }

  MbeanConfig::AttributeFilter take_attribute_filter(Mapping& root, const char* key) {
    MbeanConfig::AttributeFilter filter;
    if (const auto node = take_node(root, key)) {
      for (const auto& [name, entry] : read_mapping(*node, key)) {
        filter.emplace_back(read_object_name(entry.key), read_attribute_names(file_.check_sequence(entry.value, name)));
      }
    }
    return filter;
  }

  ScalarValue read_extra_value(const YAML::Node& node) {
    std::string text = read_string(node, "value");
    if (const auto number = parse_yaml_number(node)) return {SubjectSuffix::kNumber, *number, [text] { return text; }};
    if (bool flag = false; node.Tag() == "?" && text.size() > 1 && YAML::convert<bool>::decode(node, flag)) {
      return {SubjectSuffix::kBoolean, flag ? 1.0 : 0.0, [flag] { return std::format("{}", flag); }};
    }
    return {SubjectSuffix::kText, 0, [text] { return text; }};
  }

  MetricCustomizer read_customizer(const YAML::Node& node) {
    MetricCustomizer customizer;
    Mapping mapping = read_mapping(node, "a metric customizer");
    const YAML::Node filter_node = take_required_node(mapping, "mbeanFilter", node);
    Mapping filter = read_mapping(filter_node, "mbeanFilter");
    customizer.domain = read_string(take_required_node(filter, "domain", filter_node), "domain");
    if (const auto properties = take_node(filter, "properties")) {
      for (const auto& [key, entry] : read_mapping(*properties, "properties")) {
        customizer.properties.emplace_back(key, read_string(entry.value, key));
      }
    }
    const auto labels = take_node(mapping, "attributesAsLabels");
    const auto extra_metrics = take_node(mapping, "extraMetrics");
    if (!labels && !extra_metrics) file_.throw_at(node, "attributesAsLabels or extraMetrics is missing");
    if (labels) customizer.label_attributes = read_attribute_names(file_.check_sequence(*labels, "attributesAsLabels"));
    for (const YAML::Node& item : extra_metrics ? file_.check_sequence(*extra_metrics, "extraMetrics") : YAML::Node()) {
      Mapping keys = read_mapping(item, "an extra metric");
      MetricCustomizer::ExtraMetric& metric = customizer.extra_metrics.emplace_back();
      metric.name = read_string(take_required_node(keys, "name", item), "name");
      metric.value = read_extra_value(take_required_node(keys, "value", item));
      if (const auto text = take_node(keys, "description")) metric.description = read_string(*text, "description");
      warn_of_unknown_keys(keys);
    }
    warn_of_unknown_keys(filter);
    warn_of_unknown_keys(mapping);
    return customizer;
  }

  // jmx_exporter notices a bad replacement only when its rule matches, so files that work there may have one.
  Replacement read_replacement(const YAML::Node& node, const std::string& text, MbeanRule& rule) {
    const TranslatedRegex& regex = rule.pattern->get_translation();
    const Result<Replacement> replacement = Replacement::parse(text, regex);
    if (!replacement) {
      if (rule.replacement_error.empty()) {
        warn(node, std::format("invalid replacement '{}': {}; the rule exports nothing", text, replacement.error()));
        rule.replacement_error = config_.warnings.back();
      }
      return {};
    }
    for (const size_t group : replacement->list_groups()) {
      if (regex.unreliable_groups.contains(group)) {
        file_.throw_at(node, std::format("group {} is inside a lookaround, an atomic group or a repeated group of "
                                         "fixed length, where PCRE2 may capture other text than Java",
                                         group));
      }
      rule.uses_groups = true;
      rule.uses_whole_subject |= group == 0;
    }
    return *replacement;
  }

  void take_replacements(Mapping& mapping, const YAML::Node& rule_node, MbeanRule& rule) {
    const auto name = take_node(mapping, "name");
    const auto help = take_node(mapping, "help");
    const auto value = take_nonempty_node(mapping, "value");
    const auto labels = take_node(mapping, "labels");
    if ((help || labels) && !name) file_.throw_at(rule_node, "a rule with help or labels needs a name");
    if ((name || value) && !rule.pattern) file_.throw_at(rule_node, "a rule with a name or a value needs a pattern");
    if (name) rule.name = read_replacement(*name, read_string(*name, "name"), rule);
    if (help) rule.help = read_replacement(*help, read_string(*help, "help"), rule);
    if (const std::string text = value ? read_string(*value, "value") : ""; !text.empty()) {
      const std::optional<double> number = parse_yaml_number(*value);
      const bool is_finite = number && std::isfinite(*number);
      std::string java_text = is_finite ? std::format("{}", *number) : text;
      if (number && !is_finite) java_text = std::isnan(*number) ? "NaN" : *number > 0 ? "Infinity" : "-Infinity";
      rule.value = read_replacement(*value, java_text, rule);
    }
    for (const auto& [key, entry] : labels ? read_mapping(*labels, "labels") : Mapping()) {
      if (entry.value.IsNull()) file_.throw_at(entry.key, std::format("label {} has no value", key));
      Replacement label_name = read_replacement(entry.key, key, rule);
      rule.labels.emplace_back(std::move(label_name),
                               read_replacement(entry.value, read_string(entry.value, "a label value"), rule));
    }
  }

  MbeanRule read_rule(const YAML::Node& node) {
    MbeanRule rule{.location = file_.format_message(node, "")};
    Mapping mapping = read_mapping(node, "a rule");
    if (const auto pattern = take_nonempty_node(mapping, "pattern")) {
      const std::string text = read_string(*pattern, "pattern");
      try {
        rule.pattern.emplace(text);
      } catch (const std::runtime_error& error) {
        file_.throw_at(*pattern, std::format("cannot use pattern '{}': {}", truncate_utf8(text, 200), error.what()));
      }
    }
    take_replacements(mapping, node, rule);
    if (const auto factor = take_node(mapping, "valueFactor")) rule.value_factor = read_number(*factor, "valueFactor");
    if (const auto type = take_node(mapping, "type")) {
      const std::string text = read_string(*type, "type");
      if (text == "GAUGE") rule.type = MetricType::kGauge;
      if (text == "COUNTER") rule.type = MetricType::kCounter;
    }
    take_bool(mapping, "attrNameSnakeCase", rule.uses_snake_case);
    take_bool(mapping, "cache", rule.is_cached);
    warn_of_unknown_keys(mapping);
    return rule;
  }

  const YamlFile& file_;
  MbeanConfig config_;
  std::set<std::string> unknown_keys_;
  size_t visited_node_count_ = 0;
};

}  // namespace

MbeanConfig parse_mbean_config(const std::string& path, std::string_view text) {
  const YamlFile file(path, text);
  return ConfigParser(file).parse();
}

}  // namespace jvmwatch
