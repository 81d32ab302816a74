#include "exporters/mbeans/java_regex.h"

#include <gmock/gmock.h>

#include "exporters/mbeans/rule_pattern.h"

namespace jvmwatch {
namespace {

bool matches_whole_subject(std::string_view pattern, std::string_view subject) {
  return Regex("\\A(?:" + translate_java_regex(pattern).exact + ")\\z").search(subject);
}

TEST(JavaRegex, KeepsJavaMeaningWherePcre2Differs) {
  struct Case {
    std::string_view pattern, accepted, rejected;
  };
  for (const auto& [pattern, accepted, rejected] : std::initializer_list<Case>{
           {R"([\w-.]+)", "a-b.c", "a,b"},
           {"[a-z&&[^c]]", "b", "c"},
           {"[a-c[x-z]]", "y", "y]"},
           {"[[:alpha:]]", ":", "b"},
           {"[]a]", "]", "b"},
           {R"(\u0041\x42\0103\x{1F600})", "ABC\U0001F600", "u0041"},
           {R"(\Qa.b\E+)", "a.bb", "axb"},
           {R"(\\Q.)", "\\Qx", "."},
           {".", "\v", "\r"},
           {".", "\u00e9", "\u2028"},
           {"(?s).", "\n", ""},
           {"(?i)k\u00e9", "K\u00e9", "k\u00c9"},
           {"(?i)[^k]", "\u212a", "K"},
           {"(a(?i)b|c)d", "Cd", "cD"},
           {R"(\w\p{Alpha}\p{L})", "aa\u00e9", "a\u00e9a"},
           {R"((?<x>a|b)\k<x>\10)", "aaa0", "aba0"},
           {"a$\r", "a\r", "a"},
       }) {
    EXPECT_TRUE(matches_whole_subject(pattern, accepted)) << pattern;
    EXPECT_FALSE(matches_whole_subject(pattern, rejected)) << pattern;
  }
}

TEST(JavaRegex, RefusesInvalidAndUntranslatablePatterns) {
  for (const char* pattern : {"(a",
                              "a)",
                              "[a",
                              "a{",
                              "a{2,1}",
                              "*a",
                              "a**",
                              "\\",
                              "[z-a]",
                              "[^a[b]]",
                              "[a&&b]",
                              "(?x)a",
                              "(?P<n>a)",
                              "(*ACCEPT)",
                              "(?R)",
                              "\\K",
                              "\\p{IsAlphabetic}",
                              "(?<=a+)b",
                              "(|a){2}",
                              "\\1"}) {
    EXPECT_THROW(RulePattern{pattern}, std::runtime_error) << pattern;
  }
  EXPECT_THROW(RulePattern(std::string(1000, '(') + std::string(1000, ')')), std::runtime_error);
}

TEST(RulePattern, SelectsRightmostStart) {
  Regex::Groups groups;
  ASSERT_TRUE(RulePattern(R"((\w+)<(x)?)").match("kafka<type=a>: 1", &groups));
  EXPECT_THAT(groups, testing::ElementsAre("kafka<type=a>: 1", "a", ""));
}

TEST(RulePattern, ClassifiesDependenceOnValue) {
  using enum RulePattern::Verdict;
  for (const auto& [pattern, expected] : std::initializer_list<std::pair<const char*, RulePattern::Verdict>>{
           {"app<type=(.+), name=(.+)><>Count", kAlways},
           {"app<type=(.+), name=(.+)><>Value", kNever},
           {R"(<>(\w+).*)", kAlways},
           {"<>(.+):", kAlways},
           {R"(, ((?!scope)\S*)=b)", kAlways},
           {"<>Count: running", kNever},
           {"<>(.+)", kDependsOnSuffix},
           {"<>Count: 42$", kDependsOnSuffix},
           {"<>Count(?!.*7)", kDependsOnSuffix},
           {R"((\d{3}))", kDependsOnSuffix},
       }) {
    EXPECT_EQ(RulePattern(pattern).classify("app<type=a, name=b><>Count: ", SubjectSuffix::kNumber, true), expected)
        << pattern;
  }
  EXPECT_EQ(RulePattern(".*").classify("app<type=a><>Count: ", SubjectSuffix::kNumber, false), kAlways);
}

}  // namespace
}  // namespace jvmwatch
