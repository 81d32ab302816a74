#pragma once

#include <cstdint>
#include <vector>

namespace jvmwatch {

// Returns the upper end of the stack of each thread except the initial one, sorted and page-aligned. Empty if they are
// unknown, as with musl or under an unknown seccomp filter.
std::vector<uint64_t> list_stack_ends();

}  // namespace jvmwatch
