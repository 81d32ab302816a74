#pragma once

#include <string>
#include <string_view>

#include "os/file.h"

namespace jvmwatch {

// A file with mode 0600 that disappears when it is closed, unless it is published.
class TemporaryFile {
 public:
  // `advice` ends the error message for a full disk.
  TemporaryFile(std::string directory, std::string advice);
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile();

  // Throws before the disk fills up, or on tmpfs the memory, since an application may depend on either.
  void append(std::string_view bytes);
  void truncate(uint64_t size);
  uint64_t size() const { return size_; }

  // Flushes the file and names it `path`, which must be in its directory. Throws if `path` exists.
  void publish(const std::string& path);

  // Returns the file without a name.
  FileDescriptor release();

 private:
  void check_free_space() const;

  const std::string directory_, advice_;
  std::string fallback_path_;  // Only on a file system without O_TMPFILE
  FileDescriptor file_;
  uint64_t size_ = 0;
  uint64_t next_check_size_ = 0;
};

}  // namespace jvmwatch
