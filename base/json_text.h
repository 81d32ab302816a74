#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace jvmwatch {

// Appends `text` as a JSON string. The result is valid UTF-8 on one line, and safe to print on a terminal.
void append_json_string(std::string& json, std::string_view text);

// Returns the members that every line of log=json starts with, without braces: time, level, logger and message.
std::string format_log_members(UnixTime time, std::string_view level, std::string_view message);

}  // namespace jvmwatch
