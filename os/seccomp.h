#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.h"

// A seccomp filter cannot be read or safely probed by the process that it restricts. Filters are inherited and never
// removed, so their number is compared with that of processes that are known to fork.
namespace jvmwatch {

// The seccomp state of one thread.
struct SeccompStatus {
  bool has_filter = false;
  std::optional<int64_t> filter_count;  // From Linux 5.9 on
  bool can_add_filter = true;           // It has no_new_privs or CAP_SYS_ADMIN

  bool operator==(const SeccompStatus&) const = default;
};

// `text` is the content of /proc/PID/status.
SeccompStatus parse_seccomp_status(std::string_view text);

// Returns nullopt if /proc is unreadable.
std::optional<SeccompStatus> read_thread_seccomp_status();

// An absent value is unreadable.
struct SeccompEvidence {
  std::optional<SeccompStatus> self;  // The maximum over the threads of this process
  std::optional<SeccompStatus> self_at_start;
  std::optional<SeccompStatus> parent;
  std::optional<SeccompStatus> init;  // PID 1 of the namespace
  bool is_init = false;
};

// Reads one file for each thread, for at most 20 ms of CPU time.
SeccompEvidence read_seccomp_evidence(std::optional<SeccompStatus> self_at_start);

// Succeeds if there is no filter, if the parent forked this process under the same filters, or if the filters are the
// container runtime's, under which shells and exec probes fork too.
Result<> prove_fork_allowed(const SeccompEvidence& evidence);

}  // namespace jvmwatch
