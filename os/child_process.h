#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/time.h"
#include "base/units.h"
#include "os/workers.h"

namespace jvmwatch {

// Runs a function in a forked child, so that a crash, hang or allocation failure cannot affect this process.
//
// The fork runs no atfork handlers and the exit raises no SIGCHLD. The child closes all descriptors but
// `descriptor_to_keep`, runs no inherited signal handler, dumps no core, has the highest OOM score, and is killed when
// the forking thread exits. `work` may use operator new, but no libc function that takes a lock.
class ChildProcess {
 public:
  static constexpr int64_t kReserveBytes = 24 * kMiB;  // With less headroom the child is killed

  static constexpr Duration kDefaultStallTimeout = 5s;

  enum class Outcome { kDone, kNotStarted, kRejected, kFailed, kCrashed, kOutOfMemory, kStalled, kTimedOut };

  // The child exits with Outcome::kOutOfMemory once it has allocated `max_memory_bytes`.
  explicit ChildProcess(std::optional<int64_t> max_memory_bytes = std::nullopt);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  void start(const std::function<std::string()>& work, int descriptor_to_keep = -1) noexcept;

  // Waits until the child exits, or kills it at `deadline` or after `stall_timeout` without CPU progress. Later calls
  // return the same outcome.
  Outcome wait_until(MonotonicTime deadline, Duration stall_timeout = kDefaultStallTimeout) noexcept;

  // Like wait_until(), but also returns once the child has called signal_ready().
  void wait_until_ready(MonotonicTime deadline) noexcept;
  bool is_ready() const;

  std::string_view get_result() const;  // For Outcome::kDone
  std::string format_error() const;     // For any other outcome

  // Called in the child. Both exit without unwinding.
  [[noreturn]] static void exit_with_outcome(Outcome outcome, std::string_view reason);
  [[noreturn]] static void exit_rejected(std::string_view reason) { exit_with_outcome(Outcome::kRejected, reason); }

  // Called in the child.
  static void signal_ready();

  // Called in the child: workers on raw clone() threads, which use no libc state.
  static Workers create_workers(unsigned count);

 private:
  struct SharedResultBuffer;

  [[noreturn]] void run_child(const std::function<std::string()>& work, pid_t parent, int descriptor_to_keep) noexcept;
  void supervise(MonotonicTime deadline, Duration stall_timeout, bool should_return_when_ready) noexcept;
  std::optional<Outcome> reap(int flags);

  std::optional<int64_t> max_memory_bytes_;
  SharedResultBuffer* result_buffer_;
  pid_t pid_ = 0;
  bool is_running_ = false;
  Duration stall_timeout_{};
  Outcome outcome_ = Outcome::kNotStarted;
  int status_ = 0;  // errno from clone, or the status from waitpid
};

}  // namespace jvmwatch
