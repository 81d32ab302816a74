#pragma once

#include <array>
#include <optional>

#include "exporters/mbeans/java_regex.h"
#include "exporters/mbeans/regex.h"

namespace jvmwatch {

// A rule's `pattern`. Not thread-safe.
class RulePattern {
 public:
  enum class Verdict { kNever, kAlways, kDependsOnSuffix };

  // Throws std::runtime_error if `java_pattern` is invalid or cannot be translated.
  explicit RulePattern(std::string java_pattern);

  const TranslatedRegex& get_translation() const { return translation_; }

  // As jmx_exporter: matches ^.*(?:PATTERN).*$, which selects the rightmost start.
  bool match(std::string_view subject, Regex::Groups* groups = nullptr) const { return exact_.search(subject, groups); }

  // False only if no subject that starts with `prefix` matches.
  bool may_match(std::string_view prefix, SubjectSuffix suffix) const;

  // kAlways means that every suffix gives a match, and if `needs_groups`, the groups of the match of `prefix` alone.
  Verdict classify(std::string_view prefix, SubjectSuffix suffix, bool needs_groups) const;

 private:
  struct RelaxedForms {
    bool is_compiled = false;
    std::optional<Regex> anywhere;
    std::optional<Regex> reaching_suffix;
  };

  const RelaxedForms& get_relaxed_forms(SubjectSuffix suffix) const;

  std::string java_pattern_;
  TranslatedRegex translation_;
  Regex exact_;
  mutable std::array<RelaxedForms, 4> relaxed_forms_;  // By SubjectSuffix, compiled on first use
};

}  // namespace jvmwatch
