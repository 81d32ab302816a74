#pragma once

#include <map>

#include "agent/mbeans/platform_server.h"
#include "exporters/mbeans/attribute_matcher.h"

namespace jvmwatch {

// Reads those attributes of one MBean that a rule may export. Holds no strong reference to the application's objects
// apart from attribute names, so an unregistered MBean and its class loader can be collected.
class MbeanReader {
 public:
  MbeanReader(std::shared_ptr<const MbeanConfig> config, ObjectName name, bool is_introspected);

  // Appends to `samples`. An attribute whose getter throws has none.
  void read_samples(const JavaCalls& java, const MbeanHandle& handle, SampleList& samples);

  // Whether read_samples() will never append a sample.
  bool is_exhausted() const { return is_introspected_ && has_info_ && attributes_.empty() && extra_matchers_.empty(); }
  size_t get_attribute_count() const { return attributes_.size(); }

  // The last failure to apply a rule, or an empty string. It persists, because a failed match is not repeated.
  const std::string& get_error() const { return error_; }
  bool has_getter_failed() const { return has_getter_failed_; }  // In the last read

 private:
  struct ItemMatcher {
    AttributeMatcher matcher;
    bool is_present = false;
  };

  struct Attribute {
    std::string name;
    std::optional<std::string> description;
    SharedRef java_name;
    AttributeMatcher matcher;
    std::map<std::string, ItemMatcher> item_matchers;  // By subject prefix
    bool may_be_scalar = false;                        // If false, the value is of use only if it is nested
    bool is_label = false;
    bool is_excluded = false;
  };

  struct AttributeInfo {
    jobject info;
    jobject java_name;
    std::string name;
    std::string type;
  };

  void update_attributes(const JavaCalls& java, const MbeanHandle& handle);
  void add_attribute(const JavaCalls& java, const AttributeInfo& info);
  std::vector<jobject> read_values(const JavaCalls& java, const MbeanHandle& handle, bool& is_customized);
  std::vector<jobject> read_values_in_bulk(const JavaCalls& java, const MbeanHandle& handle) const;
  void update_labels(const JavaCalls& java, std::span<const jobject> values);
  void add_samples(const JavaCalls& java, Attribute& attribute, jobject value, SampleList& samples);
  void add_sample(AttributeMatcher& matcher, const AttributePath& path, const ScalarValue& value, SampleList& samples);

  const std::shared_ptr<const MbeanConfig> config_;
  const ObjectName name_;
  const MetricCustomizer* const customizer_;
  const bool is_introspected_;
  bool has_info_ = false;
  bool has_getter_failed_ = false;
  SharedRef info_;        // Weak
  size_t info_hash_ = 0;  // Of the names and types, for an MBean that returns a new MBeanInfo each time
  std::vector<Attribute> attributes_;
  std::vector<AttributeMatcher> extra_matchers_;
  KeyValuePairs labels_;
  std::string error_;
};

}  // namespace jvmwatch
