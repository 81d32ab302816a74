#include "exporters/mbeans/rule_pattern.h"

#include <format>
#include <stdexcept>
#include <utility>

namespace jvmwatch {
namespace {

// Returns true if the result is unknown.
bool search_conservatively(const std::optional<Regex>& regex, std::string_view subject) {
  try {
    return !regex || regex->search(subject);
  } catch (const std::runtime_error&) {
    return true;
  }
}

}  // namespace

RulePattern::RulePattern(std::string java_pattern)
    : java_pattern_(std::move(java_pattern)),
      translation_(translate_java_regex(java_pattern_)),
      exact_(std::format("\\A{0}(?:{1}){0}\\z", translate_java_regex(".*").exact, translation_.exact)) {}

const RulePattern::RelaxedForms& RulePattern::get_relaxed_forms(SubjectSuffix suffix) const {
  RelaxedForms& forms = relaxed_forms_.at(std::to_underlying(suffix));
  if (std::exchange(forms.is_compiled, true) || !translation_.has_relaxed_form) return forms;
  const std::string relaxed = translate_java_regex(java_pattern_, suffix).relaxed;
  try {
    forms.anywhere.emplace(relaxed);
    forms.reaching_suffix.emplace(std::format("(?:{})\\z", relaxed));
  } catch (const std::runtime_error&) {
    forms.anywhere.reset();  // Too large for PCRE2: the rule is matched with every value
  }
  return forms;
}

bool RulePattern::may_match(std::string_view prefix, SubjectSuffix suffix) const {
  return search_conservatively(get_relaxed_forms(suffix).anywhere, prefix);
}

RulePattern::Verdict RulePattern::classify(std::string_view prefix, SubjectSuffix suffix, bool needs_groups) const {
  if (!may_match(prefix, suffix)) return Verdict::kNever;
  if (!search_conservatively(get_relaxed_forms(suffix).reaching_suffix, prefix)) {
    return match(prefix) ? Verdict::kAlways : Verdict::kNever;
  }
  const bool is_settled =
      !needs_groups && translation_.has_relaxed_form && !translation_.has_conditions && match(prefix);
  return is_settled ? Verdict::kAlways : Verdict::kDependsOnSuffix;
}

}  // namespace jvmwatch
