#pragma once

#include <string>
#include <vector>

#include "analysis/jvm/stacks.h"

namespace jvmwatch {

// Returns at most `max_lines` unescaped lines, innermost first. They show the innermost frames and the application's,
// and fold the others: "... 31 frames in org.hibernate, org.springframework". If `max_lines` is at least 3, the
// innermost application frame is always among them.
std::vector<std::string> format_folded_stack(const Frames& frames, size_t max_lines);

// Returns at most `max_lines` unescaped lines for the native frames of `site`, innermost first.
std::vector<std::string> format_native_stack(const v1::AllocationSite& site, size_t max_lines);

}  // namespace jvmwatch
