#include <cstdint>

#include "exporters/mbeans/attribute_matcher.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jvmwatch;
  try {
    const MbeanConfig config = parse_mbean_config("fuzz.yml", {reinterpret_cast<const char*>(data), size});
    const ObjectName name = ObjectName::parse("app:type=Pool,name=\"a,b\"");
    const std::optional<std::string> description;
    const AttributePath path{name.domain, name.properties, {}, "ActiveCount", description};
    if (!config.includes_mbean(name) || !config.includes_attribute(name, path.name)) return 0;
    may_export_items(config, path);
    SampleList samples;
    for (const SubjectSuffix kind : {SubjectSuffix::kNumber, SubjectSuffix::kBoolean, SubjectSuffix::kText}) {
      AttributeMatcher().add_sample(config, path, {}, {kind, 1, [] { return "1"; }}, samples);
    }
  } catch (const std::runtime_error&) {
    return 0;  // The only exception that invalid input may cause
  }
  return 0;
}
