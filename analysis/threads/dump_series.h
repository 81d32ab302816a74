#pragma once

#include <vector>

#include "analysis/threads/parsed_dump.h"

namespace jvmwatch {

// Sorts `dumps`, which must not be empty, by process and time. Describes the last dump of each process, and the
// threads that are stuck in it.
v1::ThreadDump analyze_thread_dumps(std::vector<ParsedDump> dumps);

}  // namespace jvmwatch
