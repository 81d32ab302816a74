#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jvmwatch {

// For a file that users give to the wrong command: says what it is, and which command reads it. `head` is the start of
// its unpacked contents, and `path` stands for it in the command. `command` is the one that would read it once
// unpacked.
std::optional<std::string> describe_file_kind(std::string_view head, const std::string& path,
                                              std::string_view command = "heap");

}  // namespace jvmwatch
