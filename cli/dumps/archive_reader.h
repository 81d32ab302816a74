#pragma once

#include <memory>
#include <optional>
#include <string>

#include "os/file.h"

struct archive;

namespace jvmwatch {

// Reads a file or a pipe front to back, and unpacks gzip, zstd, zip and tar. Anything else is one entry, unchanged.
class ArchiveReader {
 public:
  explicit ArchiveReader(FileDescriptor file);

  // Advances to the next regular file and returns its name, or nullopt at the end.
  std::optional<std::string> open_next_entry();
  bool is_archive() const;  // After open_next_entry(). False if the input is one stream, compressed or not

  // Fewer than `max_bytes` only at the end of the entry, or where the input is truncated. Valid until the next call.
  std::string_view read(size_t max_bytes);

 private:
  void throw_unless_truncated();

  FileDescriptor file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::string buffer_;
  bool is_truncated_ = false;
};

}  // namespace jvmwatch
