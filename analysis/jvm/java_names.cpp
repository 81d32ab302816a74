#include "analysis/jvm/java_names.h"

#include <algorithm>

#include "base/text.h"

namespace jvmwatch {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_digit(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
bool is_alphanumeric(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

std::string_view get_primitive_name(char code) {
  constexpr std::string_view kCodes = "ZBCSIJFD";
  constexpr std::string_view kNames[] = {"boolean", "byte", "char", "short", "int", "long", "float", "double"};
  const size_t index = kCodes.find(code);
  return index == kCodes.npos ? "" : kNames[index];
}

}  // namespace

std::string to_java_class_name(std::string_view name) {
  const size_t dimensions = std::min(name.find_first_not_of('['), name.size());
  name.remove_prefix(dimensions);
  if (name.starts_with('L') && name.ends_with(';')) {
    name = name.substr(1, name.size() - 2);
  } else if (dimensions > 0 && name.size() == 1) {
    name = get_primitive_name(name[0]);
  }
  std::string result = to_valid_utf8(name);
  std::ranges::replace(result, '/', '.');
  // The JVM joins a hidden class's suffix with '+', '.' or '/'. No package or class name starts with a digit.
  const size_t suffix = result.find_last_of("+.");
  if (suffix != result.npos && is_digit(result[suffix + 1])) result[suffix] = '/';
  for (size_t i = 0; i < dimensions; ++i) result += "[]";
  return result;
}

std::string normalize_name(std::string_view name) {
  std::string normalized;
  while (!name.empty()) {
    const std::string_view word(name.begin(), std::ranges::find_if_not(name, is_alphanumeric));
    const std::string_view number = word.starts_with("0x") ? word.substr(2) : word;
    const bool is_id =
        number.size() >= 4 && std::ranges::all_of(number, is_hex_digit) && std::ranges::any_of(word, is_digit);
    if (is_id) {
      normalized += 'N';
    } else {
      for (size_t i = 0; i < word.size(); ++i) {
        if (!is_digit(word[i])) normalized += word[i];
        if (is_digit(word[i]) && (i == 0 || !is_digit(word[i - 1]))) normalized += 'N';
      }
    }
    normalized += name.substr(word.size(), 1);
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return normalized;
}

bool is_jdk_class(std::string_view name) {
  constexpr std::string_view kPackages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun."};
  return std::ranges::any_of(kPackages, [&](std::string_view package) { return name.starts_with(package); });
}

}  // namespace jvmwatch
