#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

// Only the `log` thread writes to stderr, so a full pipe blocks no caller. Messages that exceed the queue's capacity
// are dropped, and their count is logged once stderr accepts output again.
namespace jvmwatch {

// The first message also starts the thread. An early call keeps logging available when threads are exhausted.
void start_log_thread() noexcept;

// Selects log=json for later messages.
void set_json_logging(bool is_enabled) noexcept;

enum class LogLevel { kInfo, kWarning };

// Enqueues one line: "jvmwatch: `message`", or a JSON object.
void log_message(std::string_view message, LogLevel level = LogLevel::kWarning) noexcept;

// Enqueues `text` verbatim.
void log_text(std::string text) noexcept;

// Waits until the queue is written. Returns false at `deadline`, and immediately if this process has no `log` thread.
bool flush_log(MonotonicTime deadline);

}  // namespace jvmwatch
