#include "cli/dumps/temporary_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "os/cgroup.h"
#include "os/system_paths.h"

namespace jvmwatch {
namespace {

constexpr uint64_t kCheckIntervalBytes = 8 * kMiB;
constexpr int64_t kMinFreeBytes = 32 * kMiB;

}  // namespace

TemporaryFile::TemporaryFile(std::string directory, std::string advice)
    : directory_(std::move(directory)),
      advice_(std::move(advice)),
      file_(open(directory_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) {
  if (!file_ && (errno == EOPNOTSUPP || errno == EISDIR)) {
    fallback_path_ = directory_ + "/.jvmwatch-XXXXXX";
    file_ = FileDescriptor(mkostemp(fallback_path_.data(), O_CLOEXEC));
  }
  if (!file_) throw_system_error("cannot create a file in {}", directory_);
}

TemporaryFile::~TemporaryFile() {
  if (!fallback_path_.empty()) unlink(fallback_path_.c_str());
}

void TemporaryFile::check_free_space() const {
  struct statfs disk{};
  if (fstatfs(file_.get(), &disk) != 0 || disk.f_blocks == 0) return;
  int64_t free_bytes = disk.f_bavail * disk.f_bsize;
  const bool is_in_memory = disk.f_type == TMPFS_MAGIC;
  if (is_in_memory) free_bytes = std::min(free_bytes, read_memory_headroom().available_bytes);
  if (free_bytes >= kMinFreeBytes) return;
  throw_error("{}{} has only {} free after {} of the dump; {}", directory_, is_in_memory ? " (tmpfs)" : "",
              format_bytes(std::max<int64_t>(free_bytes, 0)), format_bytes(size_), advice_);
}

void TemporaryFile::append(std::string_view bytes) {
  if (size_ >= next_check_size_) {
    check_free_space();
    next_check_size_ = size_ + kCheckIntervalBytes;
  }
  try {
    write_all(file_.get(), bytes);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write the dump in " + directory_);
  }
  size_ += bytes.size();
}

void TemporaryFile::truncate(uint64_t size) {
  if (ftruncate(file_.get(), size) != 0 || lseek(file_.get(), size, SEEK_SET) < 0)
    throw_system_error("cannot truncate a temporary file in {}", directory_);
  size_ = size;
}

void TemporaryFile::publish(const std::string& path) {
  if (fsync(file_.get()) != 0 && errno != EINVAL) throw_system_error("cannot write {}", path);
  const std::string source = fallback_path_.empty() ? get_descriptor_path(file_.get()) : fallback_path_;
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
  // Some file systems have no hard links.
  if (errno == EEXIST || fallback_path_.empty() || rename(source.c_str(), path.c_str()) != 0)
    throw_system_error("cannot create {}", path);
}

FileDescriptor TemporaryFile::release() { return std::move(file_); }

}  // namespace jvmwatch
