#include "os/heap_dump_target.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <format>

#include "os/process.h"

namespace jvmwatch {
namespace {

// A container's first processes get the same PIDs at each start.
constexpr pid_t kMinUnpredictablePid = 100;
constexpr int kFirstJdkToExpandPid = 25;

FileDescriptor open_directory(const std::string& path, std::optional<pid_t> pid) {
  if (pid) return open_directory_in_process(*pid, path);
  return FileDescriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

HeapDumpTarget inspect_heap_dump_target(const HeapDumpSettings& settings, std::optional<pid_t> pid) {
  const pid_t namespace_pid = pid ? read_namespace_pid(*pid) : getpid();
  std::string file = settings.path;
  bool has_pid_in_name = false;
  if (const size_t offset = file.find("%p"); offset != file.npos && settings.jdk_version >= kFirstJdkToExpandPid) {
    file.replace(offset, 2, std::to_string(namespace_pid));
    has_pid_in_name = true;
  }
  if (file.empty() || open_directory(file, pid)) {
    if (!file.empty() && !file.ends_with('/')) file += '/';
    file += std::format("java_pid{}.hprof{}", namespace_pid, settings.is_gzipped ? ".gz" : "");
    has_pid_in_name = true;
  }

  HeapDumpTarget target{.file = file, .is_name_reused = !has_pid_in_name || namespace_pid < kMinUnpredictablePid};
  const size_t name_offset = file.rfind('/') + 1;
  const FileDescriptor directory = open_directory(name_offset == 0 ? "." : file.substr(0, name_offset), pid);
  target.directory_exists = static_cast<bool>(directory);
  if (!directory) return target;
  struct stat status{};
  target.exists = fstatat(directory.get(), file.c_str() + name_offset, &status, AT_SYMLINK_NOFOLLOW) == 0;
  const auto check_access = [&] {
    target.is_directory_writable = faccessat(directory.get(), ".", W_OK | X_OK, 0) == 0;
  };
  if (pid) {
    run_as_user(read_process_user(*pid), check_access);
  } else {
    check_access();
  }
  struct statfs volume{};
  if (fstatfs(directory.get(), &volume) == 0 && volume.f_blocks > 0) {
    target.free_bytes = volume.f_bavail * volume.f_bsize;
    target.is_on_tmpfs = volume.f_type == TMPFS_MAGIC;
  }
  return target;
}

}  // namespace jvmwatch
