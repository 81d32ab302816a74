#include "exporters/mbeans/config.h"

#include <gmock/gmock.h>

namespace jvmwatch {
namespace {

std::string get_config_error(std::string_view text) {
  try {
    parse_mbean_config("f.yml", text);
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

TEST(MbeanConfig, ErrorNamesLineAndCause) {
  for (const auto& [text, expected] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"rules:\n- pattern: a\n- pattern: '[a'\n", "f.yml:3: cannot use pattern '[a': missing ]"},
           {"\xEF\xBB\xBFrules:\r\n- pattern: a\r\n  help: b\r\n", "f.yml:2: a rule with help or labels needs a name"},
           {"a: 1\nlowercaseOutputName: maybe", "f.yml:2: lowercaseOutputName must be true or false"},
           {"rules:\n- valueFactor: x", "f.yml:2: valueFactor must be a number"},
           {"a: 1\nrules:\nb: 1", "f.yml:2: rules has no value"},
           {"rules: a", "f.yml:1: rules must be a list"},
           {"includeObjectNames:\n- a:*\n- b", "f.yml:3: invalid object name 'b'"},
           {"hostPort: localhost:1", "f.yml:1: hostPort is not supported"},
           {"metricCustomizers:\n- mbeanFilter: {}", "f.yml:2: domain is missing"},
           {"rules:\n- pattern: (?!(a)b)\n  name: $1", "f.yml:3: group 1 is inside a lookaround"},
           {"rules:\n- pattern: 'a\n", "f.yml:3: invalid YAML"},
           {"rules:\n- &a {<<: *a}", "f.yml:2: << is nested more than 16 deep"},
           {"- a", "f.yml:1: the document must be a mapping"},
       }) {
    EXPECT_THAT(get_config_error(text), testing::StartsWith(std::string(expected)));
  }
}

TEST(MbeanConfig, WarnsOnceOfEachUnknownKey) {
  EXPECT_THAT(parse_mbean_config("f.yml", "httpServer: {}\nrules:\n- typo: 1\n- typo: 2\nother: 1").warnings,
              testing::ElementsAre("f.yml:3: unknown key typo is ignored", "f.yml:5: unknown key other is ignored"));
}

TEST(MbeanConfig, AppliesMergeKeysAndLastDuplicate) {
  const MbeanConfig config =
      parse_mbean_config("f.yml", "rules:\n- &a {type: GAUGE, valueFactor: 2}\n- {<<: *a, type: x, type: COUNTER}");
  EXPECT_EQ(config.rules.at(0).type, MetricType::kGauge);
  EXPECT_EQ(config.rules.at(1).type, MetricType::kCounter);
  EXPECT_EQ(config.rules.at(1).value_factor, 2);
}

TEST(MbeanConfig, FiltersNamesAndAttributes) {
  const MbeanConfig config = parse_mbean_config("f.yml", R"(
whitelistObjectNames: ['a*:type=?ool,*', 'b:k="x\*"']
excludeObjectNames: ['*:*,id=2']
excludeObjectNameAttributes: {'app:id=1,type=Pool': [Size]})");
  const auto includes = [&](std::string_view name) { return config.includes_mbean(ObjectName::parse(name)); };
  EXPECT_TRUE(includes("app:type=Pool,id=1"));
  EXPECT_TRUE(includes(R"(b:k="x\*")"));
  EXPECT_FALSE(includes(R"(b:k="x\\")"));
  EXPECT_FALSE(includes("app:type=Pool,id=2"));
  EXPECT_FALSE(includes("app:type=Spool"));
  EXPECT_FALSE(config.includes_attribute(ObjectName::parse("app:type=Pool,id=1"), "Size"));
  EXPECT_TRUE(config.includes_attribute(ObjectName::parse("app:type=Pool"), "Size"));
  EXPECT_FALSE(parse_mbean_config("f.yml", "includeObjectNames: []").includes_mbean(ObjectName::parse("a:b=c")));
}

}  // namespace
}  // namespace jvmwatch
