#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

// Interprets the TARGET argument, which is a process id or a path.
namespace jvmwatch {

// A `target` of only digits is a process id, unless a file has that name and no such process exists.
std::optional<pid_t> parse_target_pid(const std::string& target);

// Returns the path of the recording for `target`. A running JVM first flushes its buffered events, if it responds.
std::string resolve_recording_path(const std::string& target);

}  // namespace jvmwatch
