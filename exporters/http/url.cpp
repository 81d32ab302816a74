#include "exporters/http/url.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/text.h"

namespace jvmwatch {

std::string decode_percent_escapes(std::string_view text) {
  std::string bytes;
  for (size_t index = 0; index < text.size(); ++index) {
    const std::string_view digits = text.substr(index + 1, 2);
    uint8_t byte = 0;
    const char* end = digits.data() + digits.size();
    const bool is_escape = text[index] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr == end;
    bytes += is_escape ? static_cast<char>(byte) : text[index];
    if (is_escape) index += 2;
  }
  return to_valid_utf8(bytes);
}

std::map<std::string, std::string, std::less<>> parse_query(std::string_view target) {
  std::map<std::string, std::string, std::less<>> parameters;
  if (!target.contains('?')) return parameters;
  std::string query(target.substr(target.find('?') + 1));
  std::ranges::replace(query, '+', ' ');
  for (const std::string_view pair : split(query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    const std::string_view value = pair.substr(std::min(name.size() + 1, pair.size()));
    if (!name.empty()) parameters.emplace(decode_percent_escapes(name), decode_percent_escapes(value));
  }
  return parameters;
}

}  // namespace jvmwatch
