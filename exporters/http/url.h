#pragma once

#include <map>
#include <string>
#include <string_view>

namespace jvmwatch {

// Returns valid UTF-8. A malformed escape is kept as it is.
std::string decode_percent_escapes(std::string_view text);

// Returns the decoded parameters that follow the question mark in `target`. The first of a repeated name wins.
std::map<std::string, std::string, std::less<>> parse_query(std::string_view target);

}  // namespace jvmwatch
