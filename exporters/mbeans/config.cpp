#include "exporters/mbeans/config.h"

#include <algorithm>

#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kJvmDomains[] = {
    "com.sun.management", "com.sun.management.jmxremote", "java.lang",    "java.nio",       "java.util.logging",
    "javax.management",   "javax.management.remote",      "jdk.internal", "jdk.management", "jdk.management.jfr",
    "sun.management"};
constexpr std::string_view kSkippedRuntimeAttributes[] = {"systemproperties", "classpath", "bootclasspath",
                                                          "librarypath"};

bool is_singleton(const ObjectName& name, std::string_view domain, std::string_view type) {
  return name.domain == domain && name.properties.size() == 1 && name.properties[0].first == "type" &&
         name.properties[0].second == type;
}

}  // namespace

bool MbeanConfig::includes_mbean(const ObjectName& name) const {
  if (is_singleton(name, "jdk.management.jfr", "FlightRecorder")) return false;
  if (excludes_jvm_metrics && std::ranges::contains(kJvmDomains, name.domain)) return false;
  const auto matches_name = [&](const ObjectName& pattern) { return pattern.matches(name); };
  return (!included_names || std::ranges::any_of(*included_names, matches_name)) &&
         std::ranges::none_of(excluded_names, matches_name);
}

bool MbeanConfig::includes_attribute(const ObjectName& name, std::string_view attribute) const {
  if (is_singleton(name, "java.lang", "Runtime") &&
      std::ranges::contains(kSkippedRuntimeAttributes, to_lowercase(attribute))) {
    return false;
  }
  const auto lists_attribute = [&](const auto& entry) {
    return entry.first.is_equivalent(name) && entry.second.contains(attribute);
  };
  return (included_attributes.empty() || std::ranges::any_of(included_attributes, lists_attribute)) &&
         std::ranges::none_of(excluded_attributes, lists_attribute);
}

const MetricCustomizer* MbeanConfig::find_customizer(const ObjectName& name) const {
  const auto found = std::ranges::find_if(customizers, [&](const MetricCustomizer& customizer) {
    return customizer.domain == name.domain && name.has_properties(customizer.properties);
  });
  return found == customizers.end() ? nullptr : &*found;
}

}  // namespace jvmwatch
