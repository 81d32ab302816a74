#pragma once

#include <set>

#include "base/error.h"
#include "exporters/mbeans/java_regex.h"
#include "exporters/mbeans/regex.h"

namespace jvmwatch {

// A replacement string of java.util.regex.Matcher, with $n, ${name} and backslash escapes.
class Replacement {
 public:
  static Result<Replacement> parse(std::string_view text, const TranslatedRegex& regex);

  std::string expand(const Regex::Groups& groups) const;
  std::set<size_t> list_groups() const;

 private:
  struct GroupReference {
    size_t offset;  // In `literal_text_`
    size_t group;
  };

  std::string literal_text_;
  std::vector<GroupReference> references_;
};

}  // namespace jvmwatch
