#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace jvmwatch {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Always close-on-exec; a new file has mode 0600. Throws with the path and errno.
FileDescriptor open_file(const std::string& path, int flags);
FileDescriptor open_file(const FileDescriptor& directory, const std::string& name, int flags);

std::string read_all(int fd);
std::string read_file(const std::string& path);
// Returns nullopt on any I/O error. For optional files, such as those under /proc and /sys.
std::optional<std::string> try_read_file(const std::string& path);

// Calls `visit` for each line of a file that may be megabytes long. Returns false if `deadline` passes first.
bool visit_lines(const char* path, ThreadCpuTime deadline, const std::function<void(std::string_view)>& visit);

void write_all(int fd, std::string_view bytes);
void write_file(const std::string& path, std::string_view bytes);

// Sorted, without "." and "..".
std::vector<std::string> list_directory(const FileDescriptor& directory);

// Parses the number after `key` on the line that starts with `key`, as in /proc/PID/status.
std::optional<int64_t> find_number_after(std::string_view text, std::string_view key);

// A read-only mapping of a whole regular file. It reflects later writes, but keeps its initial size.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~MappedFile();

  std::string_view get_bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace jvmwatch
