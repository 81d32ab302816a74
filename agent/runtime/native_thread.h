#pragma once

#include <functional>
#include <string>

#include "agent/runtime/feature.h"

namespace jvmwatch {

// Returns "jvmwatch-FEATURE".
std::string format_thread_name(Feature feature);

// Starts a detached thread. An exception from `body` disables `feature`. Throws std::system_error on failure.
void start_native_thread(Feature feature, std::function<void()> body);

bool is_agent_thread();

}  // namespace jvmwatch
