#include "exporters/mbeans/attribute_matcher.h"

#include <algorithm>

#include "base/text.h"
#include "exporters/mbeans/naming.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kCachedValueText = "<cache>";

std::string format_domain_and_properties(std::string_view domain, const KeyValuePairs& properties) {
  std::string text = std::string(domain) + '<';
  for (std::string_view separator; const auto& [key, value] : properties) {
    text.append(std::exchange(separator, ", ")).append(key).append("=").append(value);
  }
  return text;
}

// Formats each of the two prefixes at most once.
class SubjectPrefixes {
 public:
  explicit SubjectPrefixes(const AttributePath& path) : path_(path) {}

  const std::string& get(const MbeanRule& rule) {
    std::string& prefix = rule.uses_snake_case ? snake_case_prefix_ : prefix_;
    if (prefix.empty()) prefix = path_.format_prefix(rule.uses_snake_case);
    return prefix;
  }

 private:
  const AttributePath& path_;
  std::string prefix_;
  std::string snake_case_prefix_;
};

auto run_pattern(const MbeanRule& rule, std::string_view subject, const auto& match) {
  try {
    return match();
  } catch (const std::runtime_error& error) {
    throw_error("{}cannot match {}: {}", rule.location, truncate_utf8(std::string(subject), 200), error.what());
  }
}

RulePattern::Verdict classify_rule(const MbeanRule& rule, const std::string& prefix, SubjectSuffix kind) {
  using enum RulePattern::Verdict;
  if (!rule.pattern) return kAlways;
  return run_pattern(rule, prefix, [&] {
    if (rule.is_cached) return rule.pattern->match(prefix + std::string(kCachedValueText)) ? kAlways : kNever;
    // A line break in a string makes most patterns fail, so no match of a string is certain.
    if (kind == SubjectSuffix::kText || rule.uses_whole_subject) {
      return rule.pattern->may_match(prefix, kind) ? kDependsOnSuffix : kNever;
    }
    return rule.pattern->classify(prefix, kind, rule.uses_groups);
  });
}

std::string format_default_name(const AttributePath& path, const MbeanRule& rule) {
  std::string name(path.domain);
  if (!path.properties.empty()) name += "_" + path.properties[0].second;
  for (const std::string& key : path.keys) name += "_" + key;
  return name + "_" + (rule.uses_snake_case ? to_snake_case(path.name) : std::string(path.name));
}

std::string format_default_help(const AttributePath& path) {
  const auto get_property = [&](std::string_view key) {
    const std::string* value = find_value(path.properties, key);
    return value != nullptr ? std::string_view(*value) : "null";
  };
  const bool is_described = path.description && *path.description != path.name;
  return std::format("{}{}:name={},type={},attribute={}", is_described ? *path.description + " " : "", path.domain,
                     get_property("name"), get_property("type"), path.name);
}

std::string encode_labels(KeyValuePairs labels, const MbeanConfig& config, const MbeanRule& rule) {
  for (auto& [name, value] : labels) {
    name = to_safe_name(config.has_lowercase_label_names ? to_lowercase(name) : name);
    std::ranges::replace(name, ':', '_');
  }
  std::ranges::sort(labels);
  std::string encoded;
  for (std::string_view previous_name; const auto& [name, value] : labels) {
    if (name.empty() || name.starts_with("__")) throw_error("{}label name '{}' is invalid", rule.location, name);
    if (name == std::exchange(previous_name, name)) throw_error("{}label {} is repeated", rule.location, name);
    for (const std::string_view text : {std::string_view(name), std::string_view(value)})
      (encoded += text) += MbeanSeries::kLabelSeparator;
  }
  return encoded;
}

std::optional<MbeanSeries> make_series(const MbeanConfig& config, const MbeanRule& rule, const AttributePath& path,
                                       KeyValuePairs labels, std::string_view subject, const Regex::Groups& groups) {
  std::string name = to_safe_name(rule.name ? rule.name->expand(groups) : format_default_name(path, rule));
  if (name.empty()) return std::nullopt;
  if (config.has_lowercase_names) name = to_lowercase(name);
  if (!rule.name && !path.properties.empty()) {
    labels.insert(labels.end(), path.properties.begin() + 1, path.properties.end());
  }
  for (const auto& [label_name, label_value] : rule.labels) {
    const auto& label = labels.emplace_back(label_name.expand(groups), label_value.expand(groups));
    if (label.first.empty() || label.second.empty()) labels.pop_back();
  }
  return MbeanSeries{.name = strip_reserved_suffixes(name),
                     .labels = encode_labels(std::move(labels), config, rule),
                     .help = rule.help ? rule.help->expand(groups) : format_default_help(path),
                     .object_name = std::string(subject.substr(0, subject.rfind(':'))),
                     .type = config.infers_counter_type && name.ends_with("_total") ? MetricType::kCounter : rule.type};
}

}  // namespace

std::string AttributePath::format_prefix(bool uses_snake_case) const {
  std::string text = format_domain_and_properties(domain, properties) + "><";
  for (std::string_view separator; const std::string& key : keys) text.append(std::exchange(separator, ", ")) += key;
  text.append(">").append(uses_snake_case ? to_snake_case(name) : name).append(": ");
  return text;
}

bool may_export_mbean(const MbeanConfig& config, const ObjectName& name) {
  const std::string prefix = format_domain_and_properties(name.domain, name.properties);
  return std::ranges::any_of(config.rules, [&](const MbeanRule& rule) {
    return !rule.pattern || rule.pattern->may_match(prefix, SubjectSuffix::kRest);
  });
}

bool may_export_items(const MbeanConfig& config, const AttributePath& path) {
  const std::string start = format_domain_and_properties(path.domain, path.properties);
  const std::string item_prefix = start + "><" + std::string(path.name);
  const std::string row_prefix = start + ", ";
  return std::ranges::any_of(config.rules, [&](const MbeanRule& rule) {
    return !rule.pattern || rule.pattern->may_match(item_prefix, SubjectSuffix::kRest) ||
           rule.pattern->may_match(row_prefix, SubjectSuffix::kRest);
  });
}

void AttributeMatcher::select_rules(const MbeanConfig& config, const AttributePath& path, SubjectSuffix kind) {
  if (kind_ == kind) return;
  kind_ = kind;
  rule_indexes_.clear();
  depends_on_value_ = has_result_ = false;
  // A string gives a sample only through a rule's value. A cached match also decides the results of later values.
  const auto is_relevant = [&](size_t index) {
    return kind != SubjectSuffix::kText || config.rules[index].value || config.rules[index].is_cached;
  };
  size_t rule_count = config.rules.size();
  while (rule_count > 0 && !is_relevant(rule_count - 1)) --rule_count;
  SubjectPrefixes prefixes(path);
  std::vector<uint16_t> indexes;  // Not stored if a pattern throws, which would fail at the same cost every time
  bool depends_on_value = false;
  for (size_t index = 0; index < rule_count; ++index) {
    const MbeanRule& rule = config.rules[index];
    const RulePattern::Verdict verdict = classify_rule(rule, prefixes.get(rule), kind);
    if (verdict == RulePattern::Verdict::kNever) continue;
    indexes.push_back(static_cast<uint16_t>(index));
    if (verdict == RulePattern::Verdict::kAlways) break;
    depends_on_value = true;
  }
  if (std::ranges::none_of(indexes, is_relevant)) return;
  rule_indexes_ = std::move(indexes);
  depends_on_value_ = depends_on_value;
}

bool AttributeMatcher::may_export(const MbeanConfig& config, const AttributePath& path, SubjectSuffix kind) {
  select_rules(config, path, kind);
  return std::ranges::any_of(rule_indexes_,
                             [&](uint16_t index) { return kind != SubjectSuffix::kText || config.rules[index].value; });
}

void AttributeMatcher::update_result(const MbeanConfig& config, const AttributePath& path,
                                     const KeyValuePairs& attribute_labels) {
  const std::shared_ptr<const MbeanSeries> previous_series = std::exchange(series_, nullptr);
  has_result_ = true;
  SubjectPrefixes prefixes(path);
  Regex::Groups groups;
  for (const uint16_t index : rule_indexes_) {
    const MbeanRule& rule = config.rules[index];
    const std::string subject = prefixes.get(rule) + std::string(rule.is_cached ? kCachedValueText : value_text_);
    if (rule.pattern && !run_pattern(rule, subject, [&] { return rule.pattern->match(subject, &groups); })) continue;
    if (!rule.replacement_error.empty()) throw std::runtime_error(rule.replacement_error);
    rule_value_ = rule.value ? parse_java_double(rule.value->expand(groups)) : std::nullopt;
    if (rule.value && !rule_value_) return;
    std::optional<MbeanSeries> series = make_series(config, rule, path, attribute_labels, subject, groups);
    if (!series) return;
    // An unchanged pointer tells the snapshot that its layout still holds. The copy has no spare capacity.
    series_ = previous_series && *previous_series == *series ? previous_series : std::make_shared<MbeanSeries>(*series);
    value_factor_ = rule.value_factor;
    is_result_cached_ = rule.is_cached;
    return;
  }
}

void AttributeMatcher::add_sample(const MbeanConfig& config, const AttributePath& path,
                                  const KeyValuePairs& attribute_labels, const ScalarValue& value,
                                  SampleList& samples) {
  if (!is_result_cached_) {
    select_rules(config, path, value.kind);
    std::string text = depends_on_value_ ? value.format_text() : "";
    if (!has_result_ || text != value_text_) {
      value_text_ = std::move(text);
      update_result(config, path, attribute_labels);
    }
  }
  if (!series_ || (!rule_value_ && value.kind == SubjectSuffix::kText)) return;
  const bool is_scaled = rule_value_ || value.kind == SubjectSuffix::kNumber;
  samples.add_sample(series_, rule_value_.value_or(value.number) * (is_scaled ? value_factor_ : 1));
}

}  // namespace jvmwatch
