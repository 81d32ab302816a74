#pragma once

#include <span>

#include "exporters/mbeans/config.h"
#include "exporters/mbeans/series.h"

namespace jvmwatch {

// Identifies an attribute, or an item of a composite or tabular one.
struct AttributePath {
  // Returns "domain<key=value, ...><keys, ...>name: ", which the value follows in a rule's subject.
  std::string format_prefix(bool uses_snake_case = false) const;

  std::string_view domain;
  const KeyValuePairs& properties;    // The MBean's, then the indexes of the enclosing rows
  std::span<const std::string> keys;  // The enclosing composite and tabular values
  std::string_view name;
  const std::optional<std::string>& description;
};

// False only if no rule can match any attribute of the MBean.
bool may_export_mbean(const MbeanConfig& config, const ObjectName& name);

// False only if no rule can export an item of the composite or tabular value at `path`.
bool may_export_items(const MbeanConfig& config, const AttributePath& path);

// Applies the rules to the successive values of one attribute. Rules are matched once, except those whose result
// depends on the value: they are matched again when it changes. Every call must get the same `config` and `path`.
class AttributeMatcher {
 public:
  // False only if no value of this kind gives a sample.
  bool may_export(const MbeanConfig& config, const AttributePath& path, SubjectSuffix kind);

  // Appends the sample of `value`, if any. Throws std::runtime_error if the matching rule cannot be applied.
  void add_sample(const MbeanConfig& config, const AttributePath& path, const KeyValuePairs& attribute_labels,
                  const ScalarValue& value, SampleList& samples);

  // Call when `attribute_labels` changes.
  void invalidate_result() { has_result_ = is_result_cached_; }

  // Call when a read gives no scalar value: jmx_exporter then evicts the result of a rule with `cache: true`.
  void evict_cached_result() {
    if (std::exchange(is_result_cached_, false)) has_result_ = false;
  }

 private:
  void select_rules(const MbeanConfig& config, const AttributePath& path, SubjectSuffix kind);
  void update_result(const MbeanConfig& config, const AttributePath& path, const KeyValuePairs& attribute_labels);

  std::optional<SubjectSuffix> kind_;   // For which the rules were selected
  std::vector<uint16_t> rule_indexes_;  // Those that may match, up to the first that always does
  bool depends_on_value_ = false;
  bool has_result_ = false;
  bool is_result_cached_ = false;  // By `cache: true`
  std::string value_text_;         // For which the result holds, if it depends on the value
  std::shared_ptr<const MbeanSeries> series_;
  std::optional<double> rule_value_;
  double value_factor_ = 1;
};

}  // namespace jvmwatch
