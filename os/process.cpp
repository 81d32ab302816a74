#include "os/process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <future>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr int kDirectoryFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
constexpr int kMaxLinks = 40;

bool is_same_file(const FileDescriptor& a, const FileDescriptor& b) {
  struct stat first{}, second{};
  return fstat(a.get(), &first) == 0 && fstat(b.get(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

std::vector<uint32_t> parse_ids_after(std::string_view status, std::string_view key) {
  std::vector<uint32_t> ids;
  for (const std::string_view line : split(status, '\n')) {
    if (!line.starts_with(key)) continue;
    for (const std::string_view id : split(trim_whitespace(line.substr(key.size())), key == "Groups:" ? ' ' : '\t')) {
      if (!id.empty()) ids.push_back(std::stoul(std::string(id)));
    }
  }
  return ids;
}

}  // namespace

std::string get_path_in_process(pid_t pid, const std::string& path) {
  return std::format("/proc/{}/{}{}", pid, path.starts_with('/') ? "root" : "cwd/", path);
}

FileDescriptor open_directory_in_process(pid_t pid, const std::string& path) {
  const FileDescriptor root(open(get_path_in_process(pid, "/").c_str(), kDirectoryFlags));
  FileDescriptor directory(open(get_path_in_process(pid, path.starts_with('/') ? "/" : "").c_str(), kDirectoryFlags));
  std::string remaining_path = path;
  for (int link_count = 0; directory && !remaining_path.empty();) {
    const std::string name = remaining_path.substr(0, remaining_path.find('/'));
    remaining_path.erase(0, name.size() + 1);
    if (name.empty() || (name == ".." && is_same_file(directory, root))) continue;
    char target[PATH_MAX];
    const ssize_t length = readlinkat(directory.get(), name.c_str(), target, sizeof target);
    if (length <= 0) {
      directory = FileDescriptor(openat(directory.get(), name.c_str(), kDirectoryFlags | O_NOFOLLOW));
      continue;
    }
    if (++link_count > kMaxLinks) return {};
    remaining_path.insert(0, std::string(target, length) + '/');
    if (target[0] == '/') directory = FileDescriptor(openat(root.get(), ".", kDirectoryFlags));
  }
  return directory;
}

pid_t read_namespace_pid(pid_t pid) {
  const auto status = try_read_file(std::format("/proc/{}/status", pid));
  if (!status) throw_error("there is no process {}", pid);
  for (const std::string_view line : split(*status, '\n')) {
    if (line.starts_with("NSpid:")) return std::stoi(std::string(split(line, '\t').back()));
  }
  return pid;
}

ProcessUser read_process_user(pid_t pid) {
  const std::string status = try_read_file(std::format("/proc/{}/status", pid)).value_or("");
  const auto users = parse_ids_after(status, "Uid:"), groups = parse_ids_after(status, "Gid:");
  if (users.size() < 2 || groups.size() < 2) throw_error("there is no process {}", pid);
  return {users[1], groups[1], parse_ids_after(status, "Groups:")};
}

void run_as_user(const ProcessUser& user, const std::function<void()>& work) {
  if (user.uid == geteuid() && (user.uid != 0 || user.gid == getegid())) return work();
  // The raw system calls change only this temporary thread; libc's wrappers would change every thread.
  const auto switch_user_and_run = [&] {
    if (syscall(SYS_setgroups, user.groups.size(), user.groups.data()) != 0 ||
        syscall(SYS_setresgid, user.gid, user.gid, user.gid) != 0 ||
        syscall(SYS_setresuid, user.uid, user.uid, user.uid) != 0) {
      throw_error("the process belongs to user {}; run as that user or root", user.uid);
    }
    work();
  };
  std::async(std::launch::async, switch_user_and_run).get();
}

}  // namespace jvmwatch
