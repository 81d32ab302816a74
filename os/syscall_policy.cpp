#include "os/syscall_policy.h"

#include <atomic>

#include "base/time.h"
#include "os/seccomp.h"

namespace jvmwatch {

bool can_use_optional_syscalls() {
  static std::atomic<MonotonicTime> expiry_time;
  static std::atomic<bool> is_allowed = false;
  const MonotonicTime now = MonotonicClock::now();
  if (now < expiry_time.load()) return is_allowed;
  expiry_time = now + 1s;
  // With no descriptor free the status is unreadable, and the previous result stands.
  if (const auto status = read_thread_seccomp_status()) {
    // The proof reads every thread's status, so it runs once. A filter that is added later is never an inherited one.
    static const SeccompStatus first_status = *status;
    static const bool is_proven = !status->has_filter || prove_fork_allowed(read_seccomp_evidence(status)).has_value();
    is_allowed =
        is_proven && status->has_filter == first_status.has_filter && status->filter_count == first_status.filter_count;
  }
  return is_allowed;
}

}  // namespace jvmwatch
