#include "os/watched_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "os/file.h"

namespace jvmwatch {

std::string read_regular_file(const std::string& path, size_t max_bytes) {
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw_system_error("cannot read {}", path);
  if (!S_ISREG(status.st_mode)) throw_error("{} is not a regular file", path);
  if (std::cmp_greater(status.st_size, max_bytes)) {
    throw_error("{} exceeds the size limit of {}", path, format_bytes(max_bytes));
  }
  return read_all(file.get());
}

WatchedFiles::Version WatchedFiles::read_status(const std::string& path, size_t max_bytes) {
  constexpr Duration kMaxTimestampGranularity = 2s;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {.max_bytes = max_bytes};
  const UnixTime change_time(status.st_ctim.tv_sec * 1s + Duration(status.st_ctim.tv_nsec));
  return {.status = {static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino), status.st_size,
                     to_nanos(change_time)},
          .is_recent = UnixClock::now() < change_time + kMaxTimestampGranularity,
          .max_bytes = max_bytes};
}

std::string WatchedFiles::read(const std::string& path, size_t max_bytes) {
  Version& version = versions_[path] = read_status(path, max_bytes);
  std::string contents = read_regular_file(path, max_bytes);
  version.content_hash = std::hash<std::string>()(contents);
  return contents;
}

bool WatchedFiles::has_changed() {
  for (auto& [path, version] : versions_) {
    Version current = read_status(path, version.max_bytes);
    const bool has_same_status = current.status == version.status;
    if (has_same_status && !version.is_recent) continue;
    try {
      current.content_hash = std::hash<std::string>()(read_regular_file(path, version.max_bytes));
    } catch (const std::runtime_error&) {
      if (has_same_status) continue;
      return true;
    }
    if (current.content_hash != version.content_hash) return true;
    version = current;
  }
  return false;
}

}  // namespace jvmwatch
