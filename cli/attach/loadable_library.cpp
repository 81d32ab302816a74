#include "cli/attach/loadable_library.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/time.h"
#include "os/process.h"

namespace jvmwatch {
namespace {

bool is_exec_allowed(const FileDescriptor& directory) {
  struct statvfs file_system{};
  return fstatvfs(directory.get(), &file_system) == 0 && (file_system.f_flag & ST_NOEXEC) == 0;
}

// True if `path` resolves to the same inode in process `pid`, and `user` can read it.
bool is_readable_in_process(pid_t pid, const ProcessUser& user, const std::filesystem::path& path) {
  const FileDescriptor root = open_directory_in_process(pid, "/");
  const std::string relative_path = path.relative_path();
  bool is_readable = false;
  run_as_user(user, [&] { is_readable = faccessat(root.get(), relative_path.c_str(), R_OK, 0) == 0; });
  struct stat local{}, remote{};
  return is_readable && stat(path.c_str(), &local) == 0 &&
         fstatat(root.get(), relative_path.c_str(), &remote, 0) == 0 && local.st_dev == remote.st_dev &&
         local.st_ino == remote.st_ino;
}

// Writes a new file and renames it to `name`: overwriting a library crashes any JVM that has it mapped.
bool try_write_new_file(const FileDescriptor& directory, const std::string& name, const ProcessUser& user,
                        const std::string& contents) {
  const std::string temp_name = name + ".tmp";
  FileDescriptor file;
  try {
    run_as_user(user, [&] { file = open_file(directory, temp_name, O_WRONLY | O_CREAT | O_EXCL); });
    write_all(file.get(), contents);
    run_as_user(user, [&] {
      if (renameat(directory.get(), temp_name.c_str(), directory.get(), name.c_str()) != 0) {
        throw_system_error("cannot rename {} to {}", temp_name, name);
      }
    });
    return true;
  } catch (const std::system_error&) {
    if (file) unlinkat(directory.get(), temp_name.c_str(), 0);
    return false;
  }
}

}  // namespace

LoadableLibrary::LoadableLibrary(pid_t pid, const std::filesystem::path& library) : path_(library) {
  const ProcessUser user = read_process_user(pid);
  if (is_readable_in_process(pid, user, library)) return;
  const std::string contents = read_file(library);
  for (const std::string candidate : {"/tmp", "/dev/shm", "/var/tmp", "."}) {
    FileDescriptor directory = open_directory_in_process(pid, candidate);
    if (!is_exec_allowed(directory)) continue;
    // The JVM requires an absolute path.
    path_ = std::format("{}/libjvmwatch-{}.so", candidate == "." ? "/proc/self/cwd" : candidate,
                        to_nanos(UnixClock::now()));
    if (try_write_new_file(directory, path_.filename(), user, contents)) {
      copy_directory_ = std::move(directory);
      return;
    }
  }
  throw_error("process {} cannot read {}, and has no directory to load a copy from; mount the library at that path",
              pid, library.string());
}

LoadableLibrary::~LoadableLibrary() {
  if (copy_directory_) unlinkat(copy_directory_.get(), path_.filename().c_str(), 0);
}

}  // namespace jvmwatch
