#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/task_status.h"

namespace jvmwatch {

// A HotSpot JVM, inspected only through /proc: no method signals the process or waits for it.
class JvmProcess {
 public:
  // Returns nullopt if process `pid` is not a JVM, has exited or is not readable by this user.
  static std::optional<JvmProcess> find(pid_t pid, const TaskStatus& status);
  // Like find, but throws with the reason.
  static JvmProcess find_or_throw(pid_t pid);

  pid_t get_pid() const { return pid_; }
  pid_t get_namespace_pid() const { return namespace_pid_; }
  std::string get_proc_directory() const { return "/proc/" + std::to_string(pid_); }
  bool has_agent_library() const { return has_agent_library_; }

  // Returns nullopt once the process has exited, even if its id has been reused.
  std::optional<TaskStatus> read_status() const;

  // The main class, jar or module on the command line; empty if ambiguous.
  std::string read_main_from_command_line() const;

  // Returns a snapshot of the hsperfdata file; empty if the JVM does not share its counters.
  std::string read_counters() const;

 private:
  pid_t pid_ = 0, namespace_pid_ = 0;
  Duration start_since_boot_{};
  bool has_agent_library_ = false;
  std::vector<std::string> counter_paths_;
};

}  // namespace jvmwatch
