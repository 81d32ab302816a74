#include "analysis/flags/flag_table.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace jvmwatch {
namespace {

// "command line, ergonomic" is a user-specified value that the JVM rounded.
constexpr std::pair<std::string_view, v1::FlagOrigin> kOrigins[] = {
    {"default", v1::FLAG_ORIGIN_DEFAULT},         {"command line", v1::FLAG_ORIGIN_COMMAND_LINE},
    {"environment", v1::FLAG_ORIGIN_ENVIRONMENT}, {"config file", v1::FLAG_ORIGIN_CONFIG_FILE},
    {"ergonomic", v1::FLAG_ORIGIN_ERGONOMIC},     {"management", v1::FLAG_ORIGIN_MANAGEMENT},
    {"attach", v1::FLAG_ORIGIN_ATTACH},           {"internal", v1::FLAG_ORIGIN_INTERNAL},
    {"jimage", v1::FLAG_ORIGIN_JIMAGE},
};

constexpr std::pair<std::string_view, std::string_view> kShortForms[] = {
    {"MaxHeapSize", "-Xmx"}, {"InitialHeapSize", "-Xms"}, {"NewSize", "-Xmn"},
    {"MaxNewSize", "-Xmn"},  {"ThreadStackSize", "-Xss"},
};

// Removes a trailing "{...}" from `text` and returns its contents.
std::string_view pop_trailing_braces(std::string_view& text) {
  const size_t open_index = text.rfind('{');
  if (!text.ends_with('}') || open_index == text.npos) return {};
  const std::string_view contents = text.substr(open_index + 1, text.size() - open_index - 2);
  text = trim_whitespace(text.substr(0, open_index));
  return contents;
}

bool is_flag_in_arguments(std::string_view arguments, std::string_view name) {
  return std::ranges::any_of(split(arguments, ' '), [&](std::string_view argument) {
    for (const auto& [flag, short_form] : kShortForms) {
      if (flag == name && argument.starts_with(short_form)) return true;
    }
    if (!argument.starts_with("-XX:") || argument.size() < 5) return false;
    argument.remove_prefix(argument[4] == '+' || argument[4] == '-' ? 5 : 4);
    return argument.substr(0, argument.find('=')) == name;
  });
}

}  // namespace

// A line is "TYPE NAME = VALUE {kind} {origin}". JDK 8 has no origin, and ":=" for a value that is not the default.
// A multi-line value continues with "NAME += VALUE", and only its last line has the braces.
FlagTable::FlagTable(std::string_view listing, std::string_view jvm_arguments) {
  v1::Flag* flag = nullptr;
  for (const std::string_view line : split(listing, '\n')) {
    const size_t equals_index = line.find('=');
    if (equals_index == line.npos || equals_index == 0) continue;
    const bool is_continuation = line[equals_index - 1] == '+' && flag != nullptr;
    if (!is_continuation) {
      const std::string_view head = trim_whitespace(line.substr(0, equals_index - 1));
      const std::string name(head.substr(head.rfind(' ') + 1));
      flag = &flags_[name];
      flag->set_name(name);
      flag->set_type(std::string(head.substr(0, head.find(' '))));
      const auto infer_origin = [&] {
        return is_flag_in_arguments(jvm_arguments, name) ? v1::FLAG_ORIGIN_COMMAND_LINE : v1::FLAG_ORIGIN_UNKNOWN;
      };
      flag->set_origin(line[equals_index - 1] == ':' ? infer_origin() : v1::FLAG_ORIGIN_DEFAULT);
    }
    std::string_view value = trim_whitespace(line.substr(equals_index + 1));
    const std::string_view last_group = pop_trailing_braces(value);
    std::string_view kind = last_group;
    for (const auto& [prefix, origin] : kOrigins) {
      if (!last_group.starts_with(prefix)) continue;
      flag->set_origin(origin);
      kind = pop_trailing_braces(value);
    }
    flag->set_manageable(kind.contains("manageable"));
    flag->set_value((is_continuation ? flag->value() + '\n' : "") + to_valid_utf8(value));
  }
}

void FlagTable::add_hidden_flags(std::string_view changed_flags) {
  for (std::string_view token : split(trim_whitespace(changed_flags), ' ')) {
    if (!token.starts_with("-XX:")) continue;
    token.remove_prefix(4);
    const bool is_boolean = token.starts_with('+') || token.starts_with('-');
    const std::string name = to_valid_utf8(is_boolean ? token.substr(1) : token.substr(0, token.find('=')));
    const std::string_view value = !is_boolean ? token.substr(token.find('=') + 1) : token[0] == '+' ? "true" : "false";
    if (!has_flag(name)) set_flag(name, to_valid_utf8(value), v1::FLAG_ORIGIN_ERGONOMIC);
  }
}

void FlagTable::set_flag(const std::string& name, std::string value, v1::FlagOrigin origin) {
  v1::Flag& flag = flags_[name];
  flag.set_name(name);
  flag.set_value(std::move(value));
  flag.set_origin(origin);
}

bool FlagTable::is_set_by_user(std::string_view name) const {
  const auto found = flags_.find(name);
  return found != flags_.end() && is_user_origin(found->second.origin());
}

std::string_view FlagTable::get_value(std::string_view name) const {
  const auto found = flags_.find(name);
  return found == flags_.end() ? std::string_view() : found->second.value();
}

std::optional<double> FlagTable::get_number(std::string_view name) const {
  const std::string_view digits = get_value(name);
  double value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

bool is_user_origin(v1::FlagOrigin origin) {
  return origin != v1::FLAG_ORIGIN_DEFAULT && origin != v1::FLAG_ORIGIN_ERGONOMIC &&
         origin != v1::FLAG_ORIGIN_INTERNAL && origin != v1::FLAG_ORIGIN_UNKNOWN;
}

}  // namespace jvmwatch
