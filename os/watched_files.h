#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace jvmwatch {

// Throws unless `path` is a readable regular file of at most `max_bytes`. Never blocks on a FIFO.
std::string read_regular_file(const std::string& path, size_t max_bytes);

// The files from which a configuration was built.
class WatchedFiles {
 public:
  // As read_regular_file(). `path` is watched even if this throws.
  std::string read(const std::string& path, size_t max_bytes);

  // True if a file has other contents than read() saw. Usually costs one stat() for each file, and no descriptor.
  bool has_changed();

 private:
  struct Version {
    std::array<int64_t, 4> status{};  // Device, inode, size and change time
    bool is_recent = false;           // A further write may leave the change time equal
    size_t max_bytes = 0;
    std::optional<size_t> content_hash;
  };

  static Version read_status(const std::string& path, size_t max_bytes);

  std::map<std::string, Version> versions_;
};

}  // namespace jvmwatch
