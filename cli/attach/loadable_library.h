#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "os/file.h"

namespace jvmwatch {

// Makes a shared library loadable by another process. If that process cannot read the original, as in a container,
// this is a temporary copy that the destructor unlinks.
class LoadableLibrary {
 public:
  // `library` must be absolute. Throws if a copy is needed and no directory of process `pid` accepts it.
  LoadableLibrary(pid_t pid, const std::filesystem::path& library);
  LoadableLibrary(const LoadableLibrary&) = delete;
  ~LoadableLibrary();

  // The absolute path inside the process.
  std::string get_path() const { return path_; }

 private:
  std::filesystem::path path_;
  FileDescriptor copy_directory_;  // Invalid if there is no copy
};

}  // namespace jvmwatch
