#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace jvmwatch {

// What may follow the known start of a subject.
enum class SubjectSuffix {
  kNumber,
  kBoolean,
  kText,  // A string without angle brackets
  kRest,  // Further properties, the keys, the attribute and the value
};

struct TranslatedRegex {
  std::string exact;  // Matches what the Java pattern matches, with the same group numbers
  // For the known start of a subject. Its end stands for any number of the suffix's characters, so this has a match if
  // the Java pattern has one for some suffix, and one that reaches the end if such a match may examine the suffix.
  std::string relaxed;
  bool has_relaxed_form = true;
  bool has_conditions = false;  // If false, appending to a subject never removes a match
  size_t group_count = 0;
  std::map<std::string, size_t, std::less<>> group_numbers;
  std::set<size_t> unreliable_groups;  // Java keeps their captures after backtracking; PCRE2 does not
};

// Translates java.util.regex syntax to PCRE2's in UTF mode. Every construct is parsed and rewritten, so none has
// PCRE2's meaning by accident. Throws std::runtime_error if `pattern` is invalid or has a construct without an
// equivalent.
TranslatedRegex translate_java_regex(std::string_view pattern, SubjectSuffix suffix = SubjectSuffix::kNumber);

}  // namespace jvmwatch
