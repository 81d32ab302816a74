#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace jvmwatch {

// The cgroup v1 or v2 limits of a process. With nested groups, each limit is the lowest one and usage is that of the
// group that sets it, siblings included. Unlimited and unknown values are absent.
struct CgroupStats {
  std::optional<int64_t> memory_limit_bytes;
  std::optional<int64_t> memory_used_bytes;      // Includes the page cache
  std::optional<int64_t> reclaimable_bytes;      // The page cache, which the kernel reclaims before an OOM kill
  std::optional<int64_t> memory_headroom_bytes;  // The minimum over the nested groups
  std::optional<int64_t> oom_kills;              // In the process's own group
  std::optional<int64_t> pids_limit;
  std::optional<int64_t> pids_used;
  std::optional<double> cpu_quota;   // In cores
  std::optional<Duration> cpu_time;  // Only under a quota
  std::optional<int64_t> host_memory_bytes;
  std::optional<int64_t> host_available_bytes;

  // The memory that the process can still allocate before an OOM kill.
  int64_t get_available_memory_bytes() const {
    return std::min(memory_headroom_bytes.value_or(INT64_MAX), host_available_bytes.value_or(INT64_MAX));
  }
};

// Reads a few dozen small files, ignoring those that are unreadable. `pid` defaults to this process.
CgroupStats read_cgroup_stats(std::optional<pid_t> pid = std::nullopt);

// Reads /proc and /sys under `root`.
CgroupStats read_cgroup_stats(const std::string& root, std::optional<pid_t> pid);

// The memory that this process and its children can still allocate before they are throttled or killed.
struct MemoryHeadroom {
  int64_t available_bytes = INT64_MAX;
  std::string_view limit_name;  // The setting that determines `available_bytes`
  // An OOM kills every process in the cgroup (memory.oom.group), or suspends them all (version 1's oom_kill_disable).
  bool is_oom_fatal_to_group = false;
};

// Reads /proc and /sys under `root`, which defaults to $JVMWATCH_SYSTEM_ROOT.
MemoryHeadroom read_memory_headroom();
MemoryHeadroom read_memory_headroom(const std::string& root);

// Prefixes a /proc or /sys path with $JVMWATCH_SYSTEM_ROOT, if set.
std::string get_system_path(std::string_view path);

}  // namespace jvmwatch
