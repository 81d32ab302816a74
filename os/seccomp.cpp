#include "os/seccomp.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "os/file.h"
#include "os/task_status.h"

namespace jvmwatch {
namespace {

// Threads beyond the budget are not read. A filter that applies to all threads is still seen on the calling one.
constexpr Duration kSeccompScanBudget = 20ms;

std::optional<SeccompStatus> read_seccomp_status(const std::string& proc_directory) {
  return try_read_file(proc_directory + "/status").transform(parse_seccomp_status);
}

bool has_admin_capability(std::string_view status) {
  constexpr std::string_view kKey = "\nCapEff:\t";
  const size_t offset = status.find(kKey);
  return offset == status.npos ||
         (parse_leading_number(status.substr(offset + kKey.size()), 16) >> CAP_SYS_ADMIN & 1) != 0;
}

std::optional<SeccompStatus> read_max_seccomp_status() {
  std::optional<SeccompStatus> result = read_thread_seccomp_status();
  if (!result) return std::nullopt;
  const ThreadCpuTime deadline = ThreadCpuClock::now() + kSeccompScanBudget;
  for (const pid_t thread_id : list_task_ids("/proc/self/task")) {
    if (ThreadCpuClock::now() > deadline) break;
    const auto thread = read_seccomp_status(std::format("/proc/self/task/{}", thread_id));
    if (!thread) continue;
    result->has_filter |= thread->has_filter;
    result->filter_count = std::max(result->filter_count, thread->filter_count);
    result->can_add_filter |= thread->can_add_filter;
  }
  return result;
}

bool has_same_filters(const std::optional<SeccompStatus>& other, const SeccompStatus& self) {
  return other && other->has_filter && other->filter_count == self.filter_count;
}

std::string format_filter_count(const std::optional<SeccompStatus>& status) {
  if (!status) return "unknown";
  if (status->filter_count) return std::to_string(*status->filter_count);
  return status->has_filter ? "at least 1" : "0";
}

}  // namespace

SeccompStatus parse_seccomp_status(std::string_view text) {
  return {.has_filter = find_number_after(text, "Seccomp:").value_or(0) != 0,
          .filter_count = find_number_after(text, "Seccomp_filters:"),
          .can_add_filter = find_number_after(text, "NoNewPrivs:") != 0 || has_admin_capability(text)};
}

// /proc/thread-self needs Linux 3.17. Unlike the thread ID, it also works with the /proc of an outer PID namespace.
std::optional<SeccompStatus> read_thread_seccomp_status() {
  return read_seccomp_status("/proc/thread-self").or_else([] {
    return read_seccomp_status(std::format("/proc/self/task/{}", syscall(SYS_gettid)));
  });
}

SeccompEvidence read_seccomp_evidence(std::optional<SeccompStatus> self_at_start) {
  const int64_t parent_pid = find_number_after(try_read_file("/proc/self/status").value_or(""), "PPid:").value_or(0);
  return {.self = read_max_seccomp_status(),
          .self_at_start = self_at_start,
          .parent = read_seccomp_status(std::format("/proc/{}", parent_pid)),
          .init = read_seccomp_status("/proc/1"),
          .is_init = getpid() == 1};
}

Result<> prove_fork_allowed(const SeccompEvidence& evidence) {
  if (!evidence.self) return make_error("the seccomp state is unknown, because /proc/self is unreadable");
  const SeccompStatus& self = *evidence.self;
  if (!self.has_filter) return {};
  // Without a count, only a process that cannot add a filter is known to have none but the inherited ones.
  if (!self.filter_count && self.can_add_filter) {
    return make_error(
        "a seccomp filter may kill the JVM on fork (this kernel reports no Seccomp_filters, and no_new_privs or "
        "CAP_SYS_ADMIN lets the JVM or its launcher add one)");
  }
  if (has_same_filters(evidence.parent, self)) return {};
  // PID 1 has no other process to compare with. A runtime installs one filter, so a second is a launcher's.
  const bool is_runtime_filter =
      evidence.is_init ? self.filter_count.value_or(1) == 1 : has_same_filters(evidence.init, self);
  if (is_runtime_filter && has_same_filters(evidence.self_at_start, self)) return {};
  return make_error("a seccomp filter may kill the JVM on fork (Seccomp_filters is {} in the JVM, {} at its start, {})",
                    format_filter_count(self), format_filter_count(evidence.self_at_start),
                    evidence.is_init
                        ? "and the JVM is PID 1"
                        : std::format("{} in its parent and {} in PID 1", format_filter_count(evidence.parent),
                                      format_filter_count(evidence.init)));
}

}  // namespace jvmwatch
