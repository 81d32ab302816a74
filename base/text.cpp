#include "base/text.h"

#include <boost/locale/utf.hpp>

#include <algorithm>
#include <charconv>
#include <format>
#include <iterator>

namespace jvmwatch {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;
using boost::locale::utf::code_point;

bool is_continuation(char c) { return (c & 0xC0) == 0x80; }

// The ten bits of a three-byte surrogate whose second byte starts with `marker`, or -1.
int get_surrogate_bits(std::string_view bytes, int marker) {
  const bool matches = bytes.size() >= 3 && bytes[0] == '\xED' && (bytes[1] & 0xF0) == marker;
  return matches && is_continuation(bytes[2]) ? (bytes[1] & 0x0F) << 6 | (bytes[2] & 0x3F) : -1;
}

code_point take_character(std::string_view& bytes) {
  if (bytes.starts_with("\xC0\x80")) {
    bytes.remove_prefix(2);
    return 0;
  }
  if (const int high = get_surrogate_bits(bytes, 0xA0); high >= 0) {
    if (const int low = get_surrogate_bits(bytes.substr(3), 0xB0); low >= 0) {
      bytes.remove_prefix(6);
      return 0x10000 + (high << 10 | low);
    }
  }
  const char* next = bytes.data();
  const code_point character = Utf8::decode(next, bytes.data() + bytes.size());
  const bool is_valid = boost::locale::utf::is_valid_codepoint(character);
  bytes.remove_prefix(is_valid ? next - bytes.data() : 1);
  return is_valid ? character : 0xFFFD;
}

bool is_terminal_control(code_point c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string to_lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != text.npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

uint64_t parse_leading_number(std::string_view text, int base) {
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

std::string to_valid_utf8(std::string_view bytes) {
  if (std::ranges::none_of(bytes, [](char c) { return (c & 0x80) != 0; })) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) Utf8::encode(take_character(bytes), std::back_inserter(text));
  return text;
}

std::string truncate_utf8(std::string text, size_t max_bytes) {
  while (max_bytes > 0 && max_bytes < text.size() && is_continuation(text[max_bytes])) --max_bytes;
  if (max_bytes < text.size()) text.resize(max_bytes);
  return text;
}

std::string escape_control_characters(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const code_point character = take_character(text);
    if (is_terminal_control(character)) {
      result += std::format("\\u{:04x}", character);
    } else {
      Utf8::encode(character, std::back_inserter(result));
    }
  }
  return result;
}

}  // namespace jvmwatch
