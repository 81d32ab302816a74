#include "analysis/crash/crash_limits.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <utility>

#include "analysis/jvm/log_text.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

using Candidate = std::optional<ExhaustedLimit>;

// Other threads allocate and free while the JVM writes the log, and malloc asks the kernel for more than it is asked
// for.
constexpr int64_t kMarginBytes = 16 * kMiB;
constexpr int64_t kMarginMappings = 64;
constexpr int64_t kDefaultMaxMappingCount = 65530;
// Under strict overcommit, the kernel keeps admin_reserve_kbytes and user_reserve_kbytes from a process.
constexpr int64_t kCommitReserveBytes = 160 * kMiB;

int64_t get_request_bytes(const CrashLog& log) { return log.requested_bytes.value_or(0); }

std::string format_request(const CrashLog& log) {
  return log.requested_bytes ? std::format(", and asked for {} more", format_bytes(*log.requested_bytes)) : "";
}

ExhaustedLimit describe_limit(CrashLog::Amount value, const char* setting, CrashLog::Amount used, std::string evidence,
                              std::string advice) {
  ExhaustedLimit result{.evidence = std::move(evidence), .advice = std::move(advice)};
  result.limit.set_setting(setting);
  if (value) result.limit.set_value(*value);
  if (used) result.limit.set_used(*used);
  return result;
}

bool is_exceeded(CrashLog::Amount limit, CrashLog::Amount used, int64_t request_bytes) {
  return limit && used.value_or(0) + request_bytes + kMarginBytes > *limit && (used || request_bytes > *limit);
}

// Committing a range that is already reserved takes no more address space.
bool needs_address_space(const CrashLog& log) {
  return log.is_malloc || !contains_any(to_lowercase(log.message), "commit|virtual space|expansion|protect");
}

Candidate check_mapping_count(const CrashLog& log) {
  const int64_t limit = log.max_mapping_count.value_or(kDefaultMaxMappingCount);
  // A count well above the limit shows that the limit is another.
  if (!log.mapping_count || std::abs(*log.mapping_count - limit) > kMarginMappings) return std::nullopt;
  ExhaustedLimit result = describe_limit(
      limit, "vm.max_map_count", log.mapping_count,
      std::format("The process had {}, and the kernel allows {}{}.", format_count(*log.mapping_count, "memory mapping"),
                  format_count(limit), log.max_mapping_count ? "" : " by default"),
      "Raise vm.max_map_count with sysctl on the host. Each thread takes two mappings or more, and each mapped file "
      "one until it is collected, so check that neither keeps growing.");
  result.resource = v1::RESOURCE_MEMORY_MAPPINGS;
  return result;
}

Candidate check_address_space(const CrashLog& log) {
  if (!needs_address_space(log) || !is_exceeded(log.max_virtual_bytes, log.virtual_bytes, get_request_bytes(log))) {
    return std::nullopt;
  }
  return describe_limit(
      log.max_virtual_bytes, "ulimit -v", log.virtual_bytes,
      std::format("The address space is limited to {}. The process had {}{}.", format_bytes(*log.max_virtual_bytes),
                  log.virtual_bytes ? format_bytes(*log.virtual_bytes) : "an unknown part", format_request(log)),
      "Raise or remove ulimit -v (RLIMIT_AS; LimitAS= in systemd): a JVM reserves far more address space than it uses. "
      "Or lower -Xmx, -XX:CompressedClassSpaceSize, -XX:ReservedCodeCacheSize and MALLOC_ARENA_MAX.");
}

Candidate check_data_size(const CrashLog& log) {
  if (!is_exceeded(log.max_data_bytes, log.data_bytes, get_request_bytes(log))) return std::nullopt;
  return describe_limit(
      log.max_data_bytes, "ulimit -d", log.data_bytes,
      std::format("The data limit, which counts all private writable memory, is {}. The process had {}{}.",
                  format_bytes(*log.max_data_bytes), log.data_bytes ? format_bytes(*log.data_bytes) : "an unknown part",
                  format_request(log)),
      "Raise or remove ulimit -d (RLIMIT_DATA; LimitDATA= in systemd), or lower -Xms and -Xmx: the Java heap counts "
      "against it.");
}

Candidate check_thread_count(const CrashLog& log) {
  // Above this, ulimit -u is seldom the limit that applies first.
  constexpr int64_t kMaxLowUserLimit = 4096;
  constexpr int64_t kMarginThreads = 2;
  if (!is_thread_start_failure(log)) return std::nullopt;
  Candidate result;
  if (log.max_tasks && log.task_count && *log.task_count + kMarginThreads >= *log.max_tasks) {
    result = describe_limit(log.max_tasks, "pids.max", log.task_count,
                            std::format("The cgroup had {} of its {}.", format_count(*log.task_count),
                                        format_count(*log.max_tasks, "task")),
                            "Raise the cgroup's pids.max (--pids-limit, podPidsLimit or TasksMax=), or start fewer "
                            "threads and processes in it.");
  } else if (log.max_user_threads && *log.max_user_threads <= kMaxLowUserLimit) {
    result = describe_limit(log.max_user_threads, "ulimit -u", std::nullopt,
                            std::format("The user may have only {} in all processes together. The log does not show "
                                        "how many there were.",
                                        format_count(*log.max_user_threads, "thread")),
                            "Count the user's threads with `ps -L -u USER | wc -l`, and raise ulimit -u (RLIMIT_NPROC; "
                            "LimitNPROC= in systemd) if they are near it.");
    result->is_certain = false;
  }
  if (result) result->resource = v1::RESOURCE_THREADS;
  return result;
}

// A 32-bit process has 2 to 4 GiB, in fragments.
Candidate check_32_bit_address_space(const CrashLog& log) {
  constexpr int64_t kMinExhaustedBytes = 2560 * kMiB;
  if (!log.is_32_bit || !needs_address_space(log)) return std::nullopt;
  if (log.virtual_bytes && *log.virtual_bytes + get_request_bytes(log) < kMinExhaustedBytes) return std::nullopt;
  if (!log.virtual_bytes && (!log.has_system_section || log.kind != CrashLog::Kind::kNativeMemory)) return std::nullopt;
  ExhaustedLimit result = describe_limit(
      std::nullopt, "32-bit address space", log.virtual_bytes,
      log.virtual_bytes ? std::format("This 32-bit process had {} of address space{}.",
                                      format_bytes(*log.virtual_bytes), format_request(log))
                        : "A 32-bit process has only 2 to 4 GiB of address space, and the system had memory to spare.",
      "Use a 64-bit JVM. Until then, lower -Xmx and -Xss: the heap and the stacks take address space from native "
      "memory.");
  result.is_certain = log.virtual_bytes.has_value();
  return result;
}

Candidate check_physical_memory(const CrashLog& log) {
  // Windows pages out instead, and the free memory of macOS excludes its caches.
  if (!log.physical_bytes || !log.available_bytes || log.platform == "windows" || log.platform == "bsd") {
    return std::nullopt;
  }
  if (!log.free_swap_bytes && log.swap_bytes != 0) return std::nullopt;
  const int64_t free_bytes = *log.available_bytes + log.free_swap_bytes.value_or(0);
  const int64_t total_bytes = *log.physical_bytes + log.swap_bytes.value_or(0);
  if (free_bytes > get_request_bytes(log) + std::max(kMarginBytes, *log.physical_bytes / 100)) return std::nullopt;
  return describe_limit(
      total_bytes, "physical memory and swap", std::max<int64_t>(0, total_bytes - free_bytes),
      std::format("The system had {} available of its {} of memory, and {} of free swap{}.",
                  format_bytes(*log.available_bytes), format_bytes(*log.physical_bytes),
                  format_bytes(log.free_swap_bytes.value_or(0)),
                  log.requested_bytes ? "; the request was for " + format_bytes(*log.requested_bytes) : ""),
      "Lower -Xms and -Xmx so that all processes on the host fit, stop other processes, or add memory or swap.");
}

Candidate check_commit_limit(const CrashLog& log) {
  if (!log.commit_limit_bytes || !log.committed_bytes) return std::nullopt;
  const bool is_windows = log.platform == "windows";
  const int64_t free_bytes = *log.commit_limit_bytes - *log.committed_bytes;
  // Linux does not enforce the limit by default, and a system that is well above it shows that.
  if (free_bytes > get_request_bytes(log) + kCommitReserveBytes || free_bytes < -kMarginBytes) return std::nullopt;
  if (!is_windows && log.kind != CrashLog::Kind::kNativeMemory) return std::nullopt;
  ExhaustedLimit result = describe_limit(
      log.commit_limit_bytes, is_windows ? "commit limit: memory and page file" : "CommitLimit", log.committed_bytes,
      std::format("All processes together had committed {} of the system's limit of {}{}.{}",
                  format_bytes(*log.committed_bytes), format_bytes(*log.commit_limit_bytes),
                  log.requested_bytes ? "; the request was for " + format_bytes(*log.requested_bytes) : "",
                  is_windows ? "" : " Linux enforces it with vm.overcommit_memory=2, which the log does not record."),
      is_windows
          ? "Enlarge the page file or free disk space for it, stop other processes, or lower -Xms and -Xmx."
          : "Check `sysctl vm.overcommit_memory`. If it is 2, raise vm.overcommit_ratio, add swap, or lower -Xms "
            "and -Xmx.");
  result.is_certain = is_windows;
  return result;
}

// The JVM suggests this cause in every log. It needs a C heap that ends just below the Java heap.
Candidate check_heap_placement(const CrashLog& log) {
  if (!log.is_malloc || !log.heap_address || !log.break_address) return std::nullopt;
  const int64_t gap_bytes = *log.heap_address - *log.break_address;
  if (gap_bytes < 0 || gap_bytes > get_request_bytes(log) + kMarginBytes) return std::nullopt;
  ExhaustedLimit result = describe_limit(
      std::nullopt, "-XX:HeapBaseMinAddress", std::nullopt,
      std::format(
          "The C heap ends {} below the Java heap, which the JVM put at a low address for compressed references.",
          format_bytes(gap_bytes)),
      "Move the Java heap up with -XX:HeapBaseMinAddress=32g.");
  result.is_certain = false;
  return result;
}

}  // namespace

bool is_thread_start_failure(const CrashLog& log) {
  const std::string message = to_lowercase(log.message);
  return !log.requested_bytes && message.contains("thread") && contains_any(message, "create|start");
}

int64_t count_java_threads(const CrashLog& log) {
  int64_t total = 0;
  for (const auto& [name, count] : log.thread_counts) total += count;
  return total;
}

std::optional<ExhaustedLimit> find_exhausted_limit(const CrashLog& log) {
  // The limits of the process come first, because the log shows them exactly.
  constexpr std::array kChecks{check_mapping_count,        check_address_space,   check_data_size,
                               check_thread_count,         check_physical_memory, check_commit_limit,
                               check_32_bit_address_space, check_heap_placement};
  Candidate plausible_limit;
  for (const auto check : kChecks) {
    Candidate limit = check(log);
    if (limit && limit->is_certain) return limit;
    if (!plausible_limit) plausible_limit = std::move(limit);
  }
  return plausible_limit;
}

}  // namespace jvmwatch
