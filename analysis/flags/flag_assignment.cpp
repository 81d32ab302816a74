#include "analysis/flags/flag_assignment.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

std::string list_manageable_flags(const FlagTable& flags) {
  std::vector<std::string_view> names;
  for (const auto& [name, flag] : flags.get_flags()) {
    if (flag.manageable()) names.push_back(name);
  }
  return join(names, ", ");
}

template <typename Number>
bool is_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(static_cast<double>(number));
}

std::string convert_flag_value(const v1::Flag& flag, const std::string& value) {
  const std::string& type = flag.type();
  if (type.starts_with("ccstr")) return value;
  std::string text = to_lowercase(value);
  const auto throw_bad_value = [&](const char* expected) {
    throw_error("'{}' is not a value for {}; expected {}", value, flag.name(), expected);
  };
  if (type == "bool") {
    const auto is_one_of = [&](std::string_view words) { return std::ranges::contains(split(words, ' '), text); };
    if (is_one_of("true on yes 1 +")) return "1";
    if (!is_one_of("false off no 0 -")) throw_bad_value("true or false");
    return "0";
  }
  if (type == "double") {
    if (!is_number<double>(text)) throw_bad_value("a number such as 1.5");
    return text;
  }
  const bool is_size = type == "size_t" || flag.name().ends_with("Size");
  if (is_size && !is_number<uint64_t>(text)) return std::to_string(parse_size(text));
  const bool is_valid = type == "int"    ? is_number<int32_t>(text)
                        : type == "intx" ? is_number<int64_t>(text)
                        : type == "uint" ? is_number<uint32_t>(text)
                                         : is_number<uint64_t>(text);
  if (!is_valid) throw_bad_value(type.starts_with("int") ? "an integer" : "a non-negative integer");
  // Some JDKs read a leading zero as octal.
  return text.starts_with('-') ? text : std::to_string(parse_leading_number(text));
}

}  // namespace

Result<FlagAssignment> parse_flag_assignment(std::string_view text) {
  std::string_view rest = trim_whitespace(text);
  if (to_lowercase(rest).starts_with("-xx:")) rest.remove_prefix(4);
  const bool has_sign = rest.starts_with('+') || rest.starts_with('-');
  const size_t equals_index = rest.find('=');
  const std::string_view name = trim_whitespace(has_sign ? rest.substr(1) : rest.substr(0, equals_index));
  if (name.empty() || has_sign == (equals_index != rest.npos)) return make_error("'{}' is not NAME=VALUE", text);
  const std::string_view value = !has_sign ? rest.substr(equals_index + 1) : rest[0] == '+' ? "true" : "false";
  return FlagAssignment{std::string(name), std::string(trim_whitespace(value))};
}

FlagAssignment resolve_flag_assignment(const FlagTable& flags, const FlagAssignment& assignment) {
  const std::string name = to_lowercase(assignment.name);
  const auto found =
      std::ranges::find(flags.get_flags(), name, [](const auto& entry) { return to_lowercase(entry.first); });
  if (found == flags.get_flags().end()) {
    throw_error("this JVM has no flag {}; its manageable flags are {}", assignment.name, list_manageable_flags(flags));
  }
  const v1::Flag& flag = found->second;
  if (!flag.manageable()) {
    throw_error("{} is not manageable, so it can be set only at start-up; the manageable flags are {}", flag.name(),
                list_manageable_flags(flags));
  }
  return {flag.name(), convert_flag_value(flag, assignment.value)};
}

}  // namespace jvmwatch
