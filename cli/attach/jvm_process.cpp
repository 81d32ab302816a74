#include "cli/attach/jvm_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "os/process.h"

namespace jvmwatch {
namespace {

// The maximum of -XX:PerfDataMemorySize.
constexpr off_t kMaxCountersBytes = 2 * kMiB;

bool has_vm_thread(const std::string& proc_directory) {
  return std::ranges::any_of(list_task_ids(proc_directory + "/task"), [&](pid_t id) {
    return try_read_file(std::format("{}/task/{}/comm", proc_directory, id)) == "VM Thread\n";
  });
}

}  // namespace

std::optional<JvmProcess> JvmProcess::find(pid_t pid, const TaskStatus& status) {
  // Every JVM is multithreaded and handles SIGSEGV. This check avoids reading the mappings of most processes.
  if (status.thread_count < 2 || !status.has_signal_handler(SIGSEGV)) return std::nullopt;
  JvmProcess jvm;
  jvm.pid_ = pid;
  jvm.start_since_boot_ = status.start_since_boot;
  const std::string maps = try_read_file(jvm.get_proc_directory() + "/maps").value_or("");
  if (!maps.contains("/libjvm.so")) return std::nullopt;
  try {
    jvm.namespace_pid_ = read_namespace_pid(pid);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  jvm.has_agent_library_ = maps.contains("/libjvmwatch");

  // The mapping gives the exact file; a search of /tmp would also find stale files and those of other containers.
  for (std::string_view line : split(maps, '\n')) {
    const size_t directory_offset = line.find("/hsperfdata_");
    if (directory_offset == line.npos) continue;
    const bool is_deleted = line.ends_with(" (deleted)");
    if (is_deleted) line = line.substr(0, line.rfind(' '));
    if (!line.ends_with(std::format("/{}", jvm.namespace_pid_))) continue;
    if (!is_deleted)
      jvm.counter_paths_.push_back(get_path_in_process(pid, "/tmp" + std::string(line.substr(directory_offset))));
    // Only root can open map_files, but it works after the file is deleted from /tmp.
    jvm.counter_paths_.push_back(std::format("{}/map_files/{:x}-{:x}", jvm.get_proc_directory(),
                                             parse_leading_number(line, 16),
                                             parse_leading_number(line.substr(line.find('-') + 1), 16)));
  }
  // A debugger maps the library too, and a program may load it without ever starting a JVM.
  if (jvm.counter_paths_.empty() && !has_vm_thread(jvm.get_proc_directory())) return std::nullopt;
  return jvm;
}

JvmProcess JvmProcess::find_or_throw(pid_t pid) {
  const std::string directory = std::format("/proc/{}", pid);
  const auto status = read_task_status(directory);
  if (!status || status->state == 'Z') throw_error("there is no process {}; `jvmwatch ps` lists the JVMs", pid);
  const int64_t thread_group_id =
      find_number_after(try_read_file(directory + "/status").value_or(""), "Tgid:").value_or(pid);
  if (thread_group_id != pid) throw_error("{} is a thread of process {}; use that id instead", pid, thread_group_id);
  if (auto jvm = find(pid, *status)) return std::move(*jvm);
  if (!try_read_file(directory + "/maps")) {
    throw_error("process {} belongs to user {} and cannot be inspected; run as that user or root", pid,
                read_process_user(pid).uid);
  }
  throw_error("process {} ({}) is not a HotSpot JVM, or is still starting; `jvmwatch ps` lists the JVMs", pid,
              status->name);
}

std::optional<TaskStatus> JvmProcess::read_status() const {
  auto status = read_task_status(get_proc_directory());
  if (!status || status->state == 'Z' || status->start_since_boot != start_since_boot_) return std::nullopt;
  return status;
}

std::string JvmProcess::read_main_from_command_line() const {
  const std::string command_line = try_read_file(get_proc_directory() + "/cmdline").value_or("");
  const auto arguments = split(command_line, '\0');
  if (arguments[0] != "java" && !arguments[0].ends_with("/java")) return {};
  // Returns empty on any ambiguity, because an option's value or an application's argument may be a secret.
  for (size_t i = 1; i + 1 < arguments.size() && !arguments[i].starts_with('@'); ++i) {
    const std::string_view argument = arguments[i];
    if (argument == "-jar" || argument == "-m" || argument == "--module") return to_valid_utf8(arguments[i + 1]);
    if (!argument.starts_with('-')) return to_valid_utf8(argument);
    if (argument.starts_with("--module=")) return to_valid_utf8(argument.substr(argument.find('=') + 1));
    const bool is_long_form = argument.starts_with("--") && !argument.contains('=');
    const bool takes_value = argument.starts_with("--add-") || argument.ends_with("-path");
    if (is_long_form && !takes_value && argument != "--enable-preview") return {};
    if ((is_long_form && takes_value) || argument == "-cp" || argument == "-classpath" || argument == "-p") ++i;
  }
  return {};
}

// Uses read, not mmap: the other process could truncate the file and cause SIGBUS.
std::string JvmProcess::read_counters() const {
  for (const std::string& path : counter_paths_) {
    struct stat file_status{};
    if (stat(path.c_str(), &file_status) != 0 || !S_ISREG(file_status.st_mode)) continue;
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::string bytes(std::min(file_status.st_size, kMaxCountersBytes), '\0');
    if (file && read(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes)) return bytes;
  }
  return {};
}

}  // namespace jvmwatch
