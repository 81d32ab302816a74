#pragma once

#include <string>

#include "os/file.h"

namespace jvmwatch {

// A private directory for one heap dump. Holds its flock, and removes it with its contents on destruction.
class DumpDirectory {
 public:
  static std::string generate_path(const std::string& parent);
  // Removes the directories of this user's JVMs that were killed during a dump. Skips files that cannot be removed.
  static void remove_abandoned(const std::string& parent);

  // Throws if `path` exists.
  explicit DumpDirectory(std::string path);
  DumpDirectory(const DumpDirectory&) = delete;
  ~DumpDirectory();

 private:
  std::string path_;
  FileDescriptor directory_;
};

}  // namespace jvmwatch
