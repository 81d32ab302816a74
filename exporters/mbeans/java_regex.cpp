#include "exporters/mbeans/java_regex.h"

#include <cstdint>

#include "base/error.h"
#include "exporters/mbeans/java_regex_scanner.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxPatternBytes = 16384;
constexpr int kMaxGroupDepth = 50;
constexpr size_t kMaxRepeatCount = 65535;  // PCRE2's limit
constexpr size_t kUnbounded = SIZE_MAX;
constexpr std::u32string_view kLineTerminators = U"\n\n\r\r\x85\x85\u2028\u2029";
constexpr std::string_view kEndOfLine = R"((?=(?:\r\n|(?<!\r)\n|[\r\x{85}\x{2028}\x{2029}])?\z))";

struct Fragment {
  std::string exact;
  std::string relaxed;
  bool can_be_empty = true;

  void append(const Fragment& next) {
    exact += next.exact;
    relaxed += next.relaxed;
    can_be_empty &= next.can_be_empty;
  }
};

struct Quantifier {
  size_t min_count = 1;
  size_t max_count = 1;
  std::string greedy_text;
  std::string modifier;  // "?" if lazy, "+" if possessive
};

CharacterSet get_suffix_characters(SubjectSuffix suffix) {
  switch (suffix) {
    case SubjectSuffix::kNumber:
      return CharacterSet::from_characters("0123456789.+-ENaNInfinity");
    case SubjectSuffix::kBoolean:
      return CharacterSet::from_characters("truefalse");
    case SubjectSuffix::kText:
      return CharacterSet::from_characters("<>").get_complement();
    case SubjectSuffix::kRest:
      break;
  }
  return CharacterSet::from_characters("<").get_complement();
}

// A recursive-descent parser that writes both forms of the pattern.
class RegexTranslator {
 public:
  RegexTranslator(std::string_view pattern, SubjectSuffix suffix)
      : scanner_(pattern), suffix_(suffix), suffix_characters_(get_suffix_characters(suffix)) {}

  TranslatedRegex translate() {
    Fragment fragment = parse_alternatives();
    if (!scanner_.is_at_end()) throw_error("unmatched )");
    for (const size_t group : referenced_groups_) {
      if (result_.unreliable_groups.contains(group))
        throw_error("a back reference to group {} is not supported", group);
    }
    result_.exact = std::move(fragment.exact);
    result_.relaxed = std::move(fragment.relaxed);
    return std::move(result_);
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool is_dot_all = false;
  };

  Fragment parse_alternatives() {
    Fragment all = parse_sequence();
    while (scanner_.skip(U"|")) {
      const bool may_follow_bracket = may_follow_bracket_;
      const bool can_be_empty = all.can_be_empty;
      const Fragment next = parse_sequence();
      all.append({"|" + next.exact, "|" + next.relaxed});
      all.can_be_empty = can_be_empty || next.can_be_empty;
      may_follow_bracket_ |= may_follow_bracket;
      ++choice_count_;
    }
    return all;
  }

  Fragment parse_sequence() {
    Fragment sequence;
    may_follow_bracket_ = true;
    while (!scanner_.is_at_end() && !scanner_.is_next_one_of(U"|)")) sequence.append(parse_item());
    return sequence;
  }

  Fragment parse_item() {
    if (scanner_.is_next_one_of(U"*+?{")) throw_error("a quantifier has nothing to repeat");
    if (scanner_.skip(U"(")) return parse_group();
    if (scanner_.skip(U"^") || scanner_.skip(U"\\A")) return {"\\A", "\\A"};
    if (scanner_.skip(U"$") || scanner_.skip(U"\\Z")) return make_condition(std::string(kEndOfLine));
    if (scanner_.skip(U"\\z")) return make_condition("\\z");
    if (scanner_.skip(U"\\b")) return make_condition("\\b");
    if (scanner_.skip(U"\\B")) return make_condition("\\B");
    if (scanner_.is_next(U"\\k") || (scanner_.is_next(U"\\") && scanner_.peek_digit(10, 1).value_or(0) > 0)) {
      return parse_back_reference();
    }
    if (!scanner_.skip(U".")) return quantify_class(scanner_.take_class(flags_.ignores_case));
    const CharacterSet excluded = CharacterSet::from_ranges(flags_.is_dot_all ? U"" : kLineTerminators);
    const bool is_star = scanner_.is_next(U"*");
    Fragment dot = quantify_class({excluded.get_complement()});
    if (is_star && scanner_.is_at_end()) dot.relaxed.clear();  // It matches whatever is left, and captures nothing
    return dot;
  }

  // Within the suffix, the result of a condition is unknown.
  Fragment make_condition(const std::string& exact) {
    result_.has_conditions = true;
    return {exact, std::format("(?:\\z|{})", exact)};
  }

  Fragment quantify_class(const CharacterClass& characters) {
    const auto overlaps = [&](const CharacterSet& other) {
      return !characters.categories.empty() || !characters.set.intersect(other).is_empty();
    };
    // The only opening bracket in the rest of a subject follows a closing one.
    const bool can_match_suffix =
        overlaps(suffix_characters_) || (suffix_ == SubjectSuffix::kRest && may_follow_bracket_);
    const Quantifier quantifier = parse_quantifier();
    may_follow_bracket_ = overlaps({'>', '>'}) || (may_follow_bracket_ && quantifier.min_count == 0);
    const std::string item = characters.format_item();
    std::string relaxed = item + quantifier.greedy_text;
    if (can_match_suffix && quantifier.min_count > 0) {
      relaxed = std::format("(?:{}|{}\\z)", relaxed, quantifier.min_count > 1 ? item + "*+" : "");
    }
    return {item + quantifier.greedy_text + quantifier.modifier, relaxed, quantifier.min_count == 0};
  }

  size_t parse_repeat_count() {
    if (!scanner_.peek_digit()) throw_error("expected a repeat count after {{");
    size_t count = 0;
    for (; scanner_.peek_digit(); scanner_.take_character()) {
      count = count * 10 + *scanner_.peek_digit();
      if (count > kMaxRepeatCount) throw_error("a repeat count exceeds {}", kMaxRepeatCount);
    }
    return count;
  }

  Quantifier parse_quantifier() {
    Quantifier quantifier;
    if (scanner_.is_next_one_of(U"*+?")) {
      const auto symbol = static_cast<char>(scanner_.take_character());
      quantifier = {symbol == '+' ? 1U : 0U, symbol == '?' ? 1 : kUnbounded, std::string(1, symbol)};
    } else if (scanner_.skip(U"{")) {
      const size_t min_count = parse_repeat_count();
      size_t max_count = min_count;
      if (scanner_.skip(U",")) max_count = scanner_.is_next(U"}") ? kUnbounded : parse_repeat_count();
      scanner_.expect('}');
      quantifier = {min_count, max_count,
                    std::format("{{{},{}}}", min_count, max_count == kUnbounded ? "" : std::to_string(max_count))};
    } else {
      return quantifier;
    }
    if (scanner_.is_next_one_of(U"?+")) quantifier.modifier = static_cast<char>(scanner_.take_character());
    result_.has_conditions |= quantifier.modifier == "+";
    if (quantifier.min_count != quantifier.max_count) ++choice_count_;
    return quantifier;
  }

  Fragment parse_back_reference() {
    size_t group = 0;
    if (scanner_.skip(U"\\k<")) {
      const std::string name = scanner_.take_name('>');
      if (!result_.group_numbers.contains(name)) throw_error("no group is named {}", name);
      group = result_.group_numbers[name];
    } else {
      scanner_.expect('\\');
      for (; scanner_.peek_digit() && group * 10 + *scanner_.peek_digit() <= result_.group_count;
           scanner_.take_character()) {
        group = group * 10 + *scanner_.peek_digit();
      }
    }
    if (group == 0) throw_error("a back reference must follow its group");
    if (flags_.ignores_case) throw_error("a back reference is not supported with (?i)");
    referenced_groups_.insert(group);
    result_.has_relaxed_form = false;
    const Quantifier quantifier = parse_quantifier();
    return {std::format("\\g{{{}}}{}{}", group, quantifier.greedy_text, quantifier.modifier), ""};
  }

  void parse_flags() {
    for (bool is_enabled = true; !scanner_.is_next_one_of(U":)");) {
      const char32_t flag = scanner_.take_character();
      if (flag == '-' && std::exchange(is_enabled, false)) continue;
      if (flag != 'i' && flag != 's') throw_error("only the flags (?i) and (?s) are supported");
      (flag == 'i' ? flags_.ignores_case : flags_.is_dot_all) = is_enabled;
    }
  }

  // Returns PCRE2's opening of the group, or an empty string after flags that apply to the enclosing group.
  std::string parse_group_opening() {
    for (const std::u32string_view kind : {U"?=", U"?!", U"?<=", U"?<!", U"?>"}) {
      if (scanner_.skip(kind)) return "(" + std::string(kind.begin(), kind.end());
    }
    if (scanner_.skip(U"?<")) {
      const std::string name = scanner_.take_name('>');
      if (!result_.group_numbers.emplace(name, result_.group_count + 1).second) {
        throw_error("two groups are named {}", name);
      }
    } else if (scanner_.skip(U"?")) {
      parse_flags();
      return scanner_.take_character() == ':' ? "(?:" : "";
    }
    ++result_.group_count;
    return "(";
  }

  Fragment parse_group() {
    const Flags outer_flags = flags_;
    const std::string opening = parse_group_opening();
    if (opening.empty()) return {};
    if (++depth_ > kMaxGroupDepth) throw_error("groups are nested more than {} deep", kMaxGroupDepth);
    const size_t first_inner_group = result_.group_count + 1;
    const size_t outer_choice_count = choice_count_;
    const bool outer_has_conditions = std::exchange(result_.has_conditions, false);
    const bool outer_may_follow_bracket = may_follow_bracket_;
    const Fragment body = parse_alternatives();
    scanner_.expect(')');
    --depth_;
    flags_ = outer_flags;
    const bool has_choices = choice_count_ != outer_choice_count;
    const bool has_inner_conditions = result_.has_conditions;
    result_.has_conditions |= outer_has_conditions;
    const auto mark_unreliable = [&](size_t first_group) {
      for (size_t group = first_group; group <= result_.group_count; ++group) result_.unreliable_groups.insert(group);
    };

    if (opening.ends_with('=') || opening.ends_with('!')) {
      mark_unreliable(first_inner_group);
      may_follow_bracket_ = outer_may_follow_bracket;
      choice_count_ = outer_choice_count;
      if (has_inner_conditions) result_.has_relaxed_form = false;
      Fragment condition = make_condition(opening + body.exact + ")");
      if (!opening.contains('<')) {
        condition.relaxed = std::format("(?:(?=(?:{})\\z)(*ACCEPT)|{})", body.relaxed, condition.exact);
      }
      return condition;
    }

    const Quantifier quantifier = parse_quantifier();
    if (body.can_be_empty && quantifier.max_count > 1 && quantifier.greedy_text.starts_with('{')) {
      throw_error("a repeat count on a group that can be empty is not supported");
    }
    if (opening == "(?>" || quantifier.modifier == "+") {
      mark_unreliable(first_inner_group - (opening == "(" ? 1 : 0));
      result_.has_relaxed_form = false;
    } else if (!has_choices && !quantifier.greedy_text.empty() && quantifier.greedy_text != "?") {
      mark_unreliable(first_inner_group);
    }
    may_follow_bracket_ |= outer_may_follow_bracket && quantifier.min_count == 0;
    return {opening + body.exact + ")" + quantifier.greedy_text + quantifier.modifier,
            "(?:" + body.relaxed + ")" + quantifier.greedy_text, body.can_be_empty || quantifier.min_count == 0};
  }

  JavaRegexScanner scanner_;
  const SubjectSuffix suffix_;
  const CharacterSet suffix_characters_;
  TranslatedRegex result_;
  Flags flags_;
  int depth_ = 0;
  size_t choice_count_ = 0;         // Of alternatives and variable quantifiers so far
  bool may_follow_bracket_ = true;  // Whether the character before the next item may be '>'
  std::set<size_t> referenced_groups_;
};

}  // namespace

TranslatedRegex translate_java_regex(std::string_view pattern, SubjectSuffix suffix) {
  if (pattern.size() > kMaxPatternBytes) throw_error("longer than {} bytes", kMaxPatternBytes);
  return RegexTranslator(pattern, suffix).translate();
}

}  // namespace jvmwatch
