#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace jvmwatch {

// From /proc/PID/stat, or a thread's /proc/PID/task/TID/stat.
struct TaskStatus {
  std::string name;  // At most 15 bytes
  char state = '?';
  Duration cpu_time{};
  int64_t thread_count = 0;
  Duration start_since_boot{};
  int64_t resident_bytes = 0;
  uint64_t caught_signals = 0;

  bool has_signal_handler(int signal) const { return (caught_signals >> (signal - 1) & 1) != 0; }
};

std::optional<TaskStatus> read_task_status(const std::string& proc_directory);

// The numeric entries of /proc or /proc/PID/task, sorted.
std::vector<pid_t> list_task_ids(const std::string& directory);

}  // namespace jvmwatch
