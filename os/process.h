#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "os/file.h"

// Access to the files of another process, which may be in a container and belong to another user.
namespace jvmwatch {

// Maps `path` in process `pid` to a path under /proc/PID. An absolute symlink in it escapes the container, so writers
// must use open_directory_in_process instead.
std::string get_path_in_process(pid_t pid, const std::string& path);

// Opens directory `path` with O_PATH, resolving every symlink inside the root of process `pid`. Returns an invalid
// descriptor if there is no such directory.
FileDescriptor open_directory_in_process(pid_t pid, const std::string& path);

// The PID of process `pid` in its own PID namespace. Throws if there is no such process.
pid_t read_namespace_pid(pid_t pid);

struct ProcessUser {
  uid_t uid = 0;  // Effective
  gid_t gid = 0;  // Effective
  std::vector<gid_t> groups;
};

// Throws if there is no such process.
ProcessUser read_process_user(pid_t pid);

// Runs `work` with exactly the credentials of `user`, and propagates its exceptions. Throws if the caller is neither
// that user nor root.
void run_as_user(const ProcessUser& user, const std::function<void()>& work);

}  // namespace jvmwatch
