#include "cli/attach/target.h"

#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "cli/attach/agent_client.h"
#include "cli/output/console.h"
#include "jvmwatch/v1/control.pb.h"
#include "os/process.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr Duration kFlushTimeout = 8s;

// The agent keeps its run directory open.
std::optional<std::string> find_open_run_directory(pid_t pid) {
  for (const auto& descriptor : std::filesystem::directory_iterator(std::format("/proc/{}/fd", pid))) {
    std::error_code ignored_error;
    if (is_run_directory_name(std::filesystem::read_symlink(descriptor, ignored_error).filename().string()))
      return descriptor.path();
  }
  return std::nullopt;
}

std::string flush_recording(pid_t pid) {
  const auto status = send_agent_request<v1::AgentStatus>(pid, v1::StatusRequest(), kFlushTimeout);
  if (!status.run_folder().empty()) return get_path_in_process(pid, status.run_folder());
  const auto reason = status.disabled_features().find("recording");
  throw_error("process {} is not recording: {}", pid,
              reason == status.disabled_features().end() ? "it was started with dir=off" : reason->second);
}

}  // namespace

std::optional<pid_t> parse_target_pid(const std::string& target) {
  const std::string_view digits = trim_whitespace(target);
  pid_t pid = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), pid);
  if (error != std::errc() || end != digits.data() + digits.size() || pid <= 0) return std::nullopt;
  if (std::filesystem::exists(target) && !std::filesystem::exists(std::format("/proc/{}", pid))) return std::nullopt;
  return pid;
}

std::string resolve_recording_path(const std::string& target) {
  const auto pid = parse_target_pid(target);
  if (!pid) return target;
  try {
    return flush_recording(*pid);
  } catch (const JvmTimeoutError&) {
    const auto directory = find_open_run_directory(*pid);
    if (!directory) throw;
    print_diagnostic(std::format("process {} does not respond; reading the events already on disk", *pid));
    return *directory;
  }
}

}  // namespace jvmwatch
