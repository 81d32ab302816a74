#include "os/cgroup.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <format>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

// Version 1 writes "unlimited" as a number near 2^63.
constexpr int64_t kUnlimited = int64_t{1} << 62;

bool has_item(std::string_view list, std::string_view item) { return std::ranges::contains(split(list, ','), item); }

std::string read_or_empty(const std::string& path) { return try_read_file(path).value_or(""); }

// Parses the leading number. Returns nullopt for the unlimited values: "max", -1, and kUnlimited or more.
std::optional<int64_t> parse_finite_number(std::string_view text) {
  int64_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number >= 0 && number < kUnlimited ? std::optional(number) : std::nullopt;
}

// mountinfo writes spaces, tabs, newlines and backslashes as octal escapes.
std::string unescape_mount_path(std::string_view path) {
  std::string result;
  for (size_t i = 0; i < path.size(); ++i) {
    int code = static_cast<unsigned char>(path[i]);
    if (path[i] == '\\' && i + 3 < path.size()) {
      std::from_chars(path.data() + i + 1, path.data() + i + 4, code, 8);
      i += 3;
    }
    result += static_cast<char>(code);
  }
  return result;
}

struct Hierarchy {
  bool is_v1 = false;
  std::vector<std::string> directories;  // From the process's own group up to the highest visible ancestor
};

class HierarchyLocator {
 public:
  HierarchyLocator(const std::string& root, std::optional<pid_t> pid)
      : root_(root),
        proc_directory_(root + "/proc/" + (pid ? std::to_string(*pid) : "self")),
        memberships_(read_or_empty(proc_directory_ + "/cgroup")),
        self_mounts_(read_or_empty(root + "/proc/self/mountinfo")) {}

  Hierarchy find_hierarchy(std::string_view controller) const {
    Hierarchy hierarchy;
    std::string_view group;
    for (const std::string_view line : split(memberships_, '\n')) {
      const auto fields = split(line, ':');
      if (fields.size() < 3 || hierarchy.is_v1 || !(fields[1].empty() || has_item(fields[1], controller))) continue;
      hierarchy.is_v1 = !fields[1].empty();
      group = line.substr(fields[0].size() + fields[1].size() + 2);
    }
    if (group.empty()) return hierarchy;
    const std::string_view v1_controller = hierarchy.is_v1 ? controller : "";
    // This process's mounts may show ancestors that the target cannot see. A target in a sibling container is visible
    // only through its own mounts.
    hierarchy.directories = find_directories(group, v1_controller, self_mounts_, root_);
    if (hierarchy.directories.empty()) {
      hierarchy.directories = find_directories(group, v1_controller, read_or_empty(proc_directory_ + "/mountinfo"),
                                               proc_directory_ + "/root");
    }
    return hierarchy;
  }

 private:
  // An empty `controller` means the version 2 hierarchy.
  static std::vector<std::string> find_directories(std::string_view group, std::string_view controller,
                                                   std::string_view mounts, const std::string& prefix) {
    std::vector<std::string> longest;
    for (const std::string_view line : split(mounts, '\n')) {
      const size_t separator = line.find(controller.empty() ? " - cgroup2 " : " - cgroup ");
      if (separator == line.npos) continue;
      const auto fields = split(line, ' ');
      if (fields.size() < 8 || !(controller.empty() || has_item(fields.back(), controller))) continue;
      const std::string mount_root = fields[3] == "/" ? "" : unescape_mount_path(fields[3]);
      const std::string path = group == "/" ? "" : std::string(group);
      if (!(path + '/').starts_with(mount_root + '/')) continue;
      std::string_view relative_path = std::string_view(path).substr(mount_root.size());
      if (relative_path == "/.." || relative_path.starts_with("/../")) continue;
      std::vector<std::string> directories;
      for (;; relative_path = relative_path.substr(0, relative_path.rfind('/'))) {
        directories.push_back(std::format("{}{}{}/", prefix, unescape_mount_path(fields[4]), relative_path));
        if (relative_path.empty()) break;
      }
      if (directories.size() > longest.size()) longest = std::move(directories);
    }
    return longest;
  }

  std::string root_, proc_directory_, memberships_, self_mounts_;
};

void read_memory_stats(const Hierarchy& hierarchy, CgroupStats& stats) {
  const std::string total = hierarchy.is_v1 ? "total_" : "";
  for (const std::string& directory : hierarchy.directories) {
    if (!stats.oom_kills) {
      const std::string events = read_or_empty(directory + (hierarchy.is_v1 ? "memory.oom_control" : "memory.events"));
      stats.oom_kills = find_number_after(events, "oom_kill ");
    }
    auto limit =
        parse_finite_number(read_or_empty(directory + (hierarchy.is_v1 ? "memory.limit_in_bytes" : "memory.max")));
    const bool inherits_hidden_limits = hierarchy.is_v1 && &directory == &hierarchy.directories.back();
    if (!limit && !inherits_hidden_limits && stats.memory_used_bytes) continue;

    const std::string statistics = read_or_empty(directory + "memory.stat");
    const int64_t inherited = find_number_after(statistics, "hierarchical_memory_limit ").value_or(kUnlimited);
    if (inherits_hidden_limits && inherited < limit.value_or(kUnlimited)) limit = inherited;
    const auto used =
        parse_finite_number(read_or_empty(directory + (hierarchy.is_v1 ? "memory.usage_in_bytes" : "memory.current")));
    auto cache = find_number_after(statistics, total + "inactive_file ");
    if (cache) *cache += find_number_after(statistics, total + "active_file ").value_or(0);

    const bool is_tightest = limit && *limit < stats.memory_limit_bytes.value_or(kUnlimited);
    if (is_tightest || (!stats.memory_limit_bytes && !stats.memory_used_bytes)) {
      stats.memory_limit_bytes = limit;
      stats.memory_used_bytes = used;
      stats.reclaimable_bytes = cache;
    }
    if (limit && used) {
      const int64_t headroom = std::clamp(*limit - *used + cache.value_or(0), int64_t{0}, *limit);
      stats.memory_headroom_bytes = std::min(headroom, stats.memory_headroom_bytes.value_or(kUnlimited));
    }
  }
}

std::optional<int64_t> read_headroom_below_high(const std::string& directory) {
  const auto limit = parse_finite_number(read_or_empty(directory + "memory.high"));
  if (!limit) return std::nullopt;
  const std::string statistics = read_or_empty(directory + "memory.stat");
  return *limit - parse_finite_number(read_or_empty(directory + "memory.current")).value_or(0) +
         find_number_after(statistics, "inactive_file ").value_or(0) +
         find_number_after(statistics, "active_file ").value_or(0);
}

void read_pids_stats(const Hierarchy& hierarchy, CgroupStats& stats) {
  for (const std::string& directory : hierarchy.directories) {
    const auto limit = parse_finite_number(read_or_empty(directory + "pids.max"));
    const bool is_tightest = limit && *limit < stats.pids_limit.value_or(kUnlimited);
    if (!is_tightest && (stats.pids_limit || stats.pids_used)) continue;
    stats.pids_limit = limit;
    stats.pids_used = parse_finite_number(read_or_empty(directory + "pids.current"));
  }
}

// Version 1 has a separate cpuacct hierarchy, which container runtimes lay out like the cpu hierarchy.
std::optional<Duration> read_cpu_time(const Hierarchy& cpuacct, size_t level) {
  if (level >= cpuacct.directories.size()) return std::nullopt;
  if (cpuacct.is_v1)
    return parse_finite_number(read_or_empty(cpuacct.directories[level] + "cpuacct.usage")).transform(from_nanos<>);
  const auto micros = find_number_after(read_or_empty(cpuacct.directories[level] + "cpu.stat"), "usage_usec ");
  return micros.transform([](int64_t count) -> Duration { return count * 1us; });
}

void read_cpu_stats(const Hierarchy& hierarchy, const Hierarchy& cpuacct, CgroupStats& stats) {
  for (size_t level = 0; level < hierarchy.directories.size(); ++level) {
    const std::string& directory = hierarchy.directories[level];
    const std::string text = read_or_empty(directory + (hierarchy.is_v1 ? "cpu.cfs_quota_us" : "cpu.max"));
    const auto quota = parse_finite_number(text);
    if (!quota) continue;
    const auto period = hierarchy.is_v1 ? parse_finite_number(read_or_empty(directory + "cpu.cfs_period_us"))
                                        : parse_finite_number(split(text, ' ').back());
    if (period.value_or(0) == 0) continue;
    const double cores = static_cast<double>(*quota) / static_cast<double>(*period);
    if (stats.cpu_quota && *stats.cpu_quota <= cores) continue;
    stats.cpu_quota = cores;
    stats.cpu_time = read_cpu_time(cpuacct, level);
  }
}

}  // namespace

CgroupStats read_cgroup_stats(std::optional<pid_t> pid) { return read_cgroup_stats(get_system_path(""), pid); }

CgroupStats read_cgroup_stats(const std::string& root, std::optional<pid_t> pid) {
  CgroupStats stats;
  const HierarchyLocator locator(root, pid);
  read_memory_stats(locator.find_hierarchy("memory"), stats);
  read_pids_stats(locator.find_hierarchy("pids"), stats);
  read_cpu_stats(locator.find_hierarchy("cpu"), locator.find_hierarchy("cpuacct"), stats);
  const std::string meminfo = read_or_empty(root + "/proc/meminfo");
  if (const auto total = find_number_after(meminfo, "MemTotal:")) stats.host_memory_bytes = *total * kKiB;
  if (const auto available = find_number_after(meminfo, "MemAvailable:"))
    stats.host_available_bytes = *available * kKiB;
  return stats;
}

MemoryHeadroom read_memory_headroom() { return read_memory_headroom(get_system_path("")); }

MemoryHeadroom read_memory_headroom(const std::string& root) {
  MemoryHeadroom headroom;
  const auto apply_limit = [&](std::optional<int64_t> available_bytes, std::string_view name) {
    if (available_bytes.value_or(INT64_MAX) >= headroom.available_bytes) return;
    headroom.available_bytes = *available_bytes;
    headroom.limit_name = name;
  };
  const Hierarchy hierarchy = HierarchyLocator(root, std::nullopt).find_hierarchy("memory");
  CgroupStats stats;
  read_memory_stats(hierarchy, stats);
  apply_limit(stats.memory_headroom_bytes, hierarchy.is_v1 ? "memory.limit_in_bytes" : "memory.max");
  for (const std::string& directory : hierarchy.directories) {
    if (hierarchy.is_v1) {
      headroom.is_oom_fatal_to_group |= read_or_empty(directory + "memory.oom_control").contains("oom_kill_disable 1");
    } else {
      headroom.is_oom_fatal_to_group |= read_or_empty(directory + "memory.oom.group").starts_with('1');
      apply_limit(read_headroom_below_high(directory), "memory.high");
    }
  }
  if (const auto available = find_number_after(read_or_empty(root + "/proc/meminfo"), "MemAvailable:")) {
    apply_limit(*available * kKiB, "MemAvailable");
  }
  return headroom;
}

std::string get_system_path(std::string_view path) {
  // Read once, since another thread's setenv can make getenv crash. Never destroyed.
  static const std::string* const root = [] {
    const char* value = std::getenv("JVMWATCH_SYSTEM_ROOT");
    return new std::string(value == nullptr ? "" : value);
  }();
  return *root + std::string(path);
}

}  // namespace jvmwatch
