#pragma once

#include <functional>
#include <optional>
#include <set>

#include "base/time.h"
#include "exporters/mbeans/object_name.h"
#include "exporters/mbeans/replacement.h"
#include "exporters/mbeans/rule_pattern.h"
#include "exporters/metrics/metric_type.h"

namespace jvmwatch {

struct MbeanRule {
  std::string location;                // "PATH:LINE: ", for messages
  std::optional<RulePattern> pattern;  // Absent: matches every attribute
  std::optional<Replacement> name;     // Absent: the default format
  std::optional<Replacement> help;
  std::optional<Replacement> value;
  std::vector<std::pair<Replacement, Replacement>> labels;
  double value_factor = 1;
  MetricType type = MetricType::kUntyped;
  bool uses_snake_case = false;
  bool is_cached = false;  // Sees "<cache>" in place of the value
  bool uses_groups = false;
  bool uses_whole_subject = false;  // $0
  std::string replacement_error;    // If not empty, every attribute that the rule matches is dropped
};

// The value of an attribute, or of one item of it.
struct ScalarValue {
  SubjectSuffix kind = SubjectSuffix::kNumber;
  double number = 0;                         // Not for text
  std::function<std::string()> format_text;  // Java's toString, which is called only if a rule needs it
};

struct MetricCustomizer {
  struct ExtraMetric {
    std::string name;
    std::optional<std::string> description;
    ScalarValue value;
  };

  std::string domain;
  KeyValuePairs properties;
  std::set<std::string, std::less<>> label_attributes;
  std::vector<ExtraMetric> extra_metrics;
};

// A configuration file of jmx_exporter 1.6.0. Like its patterns, it is for one thread at a time.
struct MbeanConfig {
  using AttributeFilter = std::vector<std::pair<ObjectName, std::set<std::string, std::less<>>>>;

  bool includes_mbean(const ObjectName& name) const;
  bool includes_attribute(const ObjectName& name, std::string_view attribute) const;
  const MetricCustomizer* find_customizer(const ObjectName& name) const;

  std::optional<std::vector<ObjectName>> included_names;  // Absent: all
  std::vector<ObjectName> excluded_names;
  AttributeFilter included_attributes;
  AttributeFilter excluded_attributes;
  std::vector<MetricCustomizer> customizers;
  std::vector<MbeanRule> rules;
  Duration start_delay{};
  bool excludes_unsupported_attributes = true;
  bool excludes_jvm_metrics = false;
  bool has_lowercase_names = false;
  bool has_lowercase_label_names = false;
  bool infers_counter_type = false;
  std::vector<std::string> warnings;  // Each starts with "PATH:LINE: "
};

// An empty `text` gives the default format. Throws std::runtime_error, whose message starts with "`path`:LINE: ".
MbeanConfig parse_mbean_config(const std::string& path, std::string_view text);

}  // namespace jvmwatch
