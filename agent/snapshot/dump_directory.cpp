#include "agent/snapshot/dump_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/runtime/feature_registry.h"
#include "base/error.h"
#include "base/time.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kPrefix = "jvmwatch-dump-";

FileDescriptor open_directory(const std::string& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void remove_directory(const std::string& path, const FileDescriptor& directory) {
  run_feature(Feature::kHeapDumpRemoval, [&] {
    for (const std::string& name : list_directory(directory)) unlinkat(directory.get(), name.c_str(), 0);
  });
  rmdir(path.c_str());
}

}  // namespace

std::string DumpDirectory::generate_path(const std::string& parent) {
  return std::format("{}/{}{}-{:x}", parent, kPrefix, getpid(), to_nanos(UnixClock::now()));
}

void DumpDirectory::remove_abandoned(const std::string& parent) {
  if (access(parent.c_str(), R_OK) != 0) return;
  for (const std::string& path :
       list_matching_paths(parent, [](std::string_view name) { return name.starts_with(kPrefix); })) {
    const FileDescriptor directory = open_directory(path);
    struct stat status{};
    if (fstat(directory.get(), &status) != 0 || status.st_uid != geteuid()) continue;
    // An empty directory may belong to a JVM that has not locked it yet.
    if (!list_directory(directory).empty() && flock(directory.get(), LOCK_EX | LOCK_NB) == 0) {
      remove_directory(path, directory);
    }
  }
}

DumpDirectory::DumpDirectory(std::string path) : path_(std::move(path)) {
  if (mkdir(path_.c_str(), 0700) != 0) throw_system_error("cannot create {} for a heap dump", path_);
  directory_ = open_directory(path_);
  if (directory_ && flock(directory_.get(), LOCK_EX) == 0) return;
  const int error_code = errno;
  rmdir(path_.c_str());
  errno = error_code;
  throw_system_error("cannot lock {} for a heap dump", path_);
}

DumpDirectory::~DumpDirectory() { remove_directory(path_, directory_); }

}  // namespace jvmwatch
