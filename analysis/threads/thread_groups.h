#pragma once

#include <cstdint>
#include <vector>

#include "analysis/threads/parsed_dump.h"

namespace jvmwatch {

constexpr size_t kNoThread = SIZE_MAX;

// Groups threads by state and stack, and finds lock owners and deadlock cycles.
v1::ThreadDump group_threads(const ParsedDump& dump);

// The same for only the virtual threads of `dump`, and the deadlocks that have one.
void add_virtual_threads(const ParsedDump& dump, v1::ThreadDump& result);

// The first thread of a group determines its state and frames.
void add_to_group(const ParsedThread& thread, v1::StackGroup& group);

// Returns, for each thread, the index of the thread that owns the lock it waits for, or kNoThread.
std::vector<size_t> find_blockers(const ParsedDump& dump);

// Returns the thread indexes of each deadlock.
std::vector<std::vector<size_t>> find_cycles(const std::vector<size_t>& blockers);

}  // namespace jvmwatch
