#pragma once

#include <optional>
#include <span>

#include "analysis/threads/parsed_dump.h"

namespace jvmwatch {

// The time between two dumps of one process, if they show it.
std::optional<Duration> get_dump_interval(const ParsedDump& earlier, const ParsedDump& later);

// Sets the CPU load of the threads in `later`.
void set_cpu_loads(const ParsedDump& earlier, ParsedDump& later);

// Adds the threads that made no progress up to the last of `dumps`, which are of one process, oldest first.
void add_stuck_threads(std::span<const ParsedDump> dumps, v1::ThreadDump& result);

}  // namespace jvmwatch
