#include "os/spill_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "os/system_paths.h"

namespace jvmwatch {

std::optional<SpillDirectory> find_spill_directory() {
  const std::string tmpdir = find_tmpdir().value_or("/var/tmp");
  for (const char* path : {tmpdir.c_str(), "/var/tmp", "/tmp"}) {
    struct statfs disk{};
    if (access(path, W_OK | X_OK) != 0 || statfs(path, &disk) != 0) continue;
    if (disk.f_type != TMPFS_MAGIC) return SpillDirectory{path, uint64_t{disk.f_bavail} * disk.f_bsize};
  }
  return std::nullopt;
}

SpillFiles::SpillFiles(std::string directory, uint64_t max_anonymous_bytes)
    : directory_(std::move(directory)), max_anonymous_bytes_(max_anonymous_bytes) {
  set_page_source(this);
}

SpillFiles::~SpillFiles() { set_page_source(nullptr); }

FileDescriptor SpillFiles::create_file() const {
  std::string path = directory_ + "/jvmwatch-XXXXXX";
  FileDescriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw_system_error("cannot create a temporary file in {}", directory_);
  unlink(path.c_str());
  return file;
}

void* SpillFiles::remap(void* start, size_t old_bytes, size_t new_bytes) {
  constexpr size_t kMinFileBytes = size_t{1} << 20;
  const std::lock_guard lock(mutex_);
  auto entry = files_.find(start);
  const bool is_file = entry != files_.end();
  // A mapping that takes much of the memory goes first, so that the smaller ones, which are written more, can stay.
  const bool fits =
      new_bytes <= max_anonymous_bytes_ / 2 && anonymous_bytes_ - old_bytes + new_bytes <= max_anonymous_bytes_;
  if (!is_file && (fits || new_bytes < kMinFileBytes)) {
    void* pages = remap_anonymous_pages(start, old_bytes, new_bytes);
    anonymous_bytes_ += new_bytes - old_bytes;
    return pages;
  }

  FileDescriptor new_file = is_file ? FileDescriptor() : create_file();
  const FileDescriptor& file = is_file ? entry->second : new_file;
  // Without allocated blocks, a full disk would raise SIGBUS.
  const size_t allocated_bytes = is_file ? old_bytes : 0;
  errno = posix_fallocate(file.get(), allocated_bytes, new_bytes - allocated_bytes);
  if (errno != 0)
    throw_system_error("cannot grow a temporary file in {} to {} bytes; set TMPDIR", directory_, new_bytes);
  void* pages = is_file ? mremap(start, old_bytes, new_bytes, MREMAP_MAYMOVE)
                        : mmap(nullptr, new_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  if (is_file) {
    new_file = std::move(files_.extract(entry).mapped());
  } else if (start != nullptr) {
    std::memcpy(pages, start, old_bytes);
    munmap(start, old_bytes);
    anonymous_bytes_ -= old_bytes;
  }
  files_.emplace(pages, std::move(new_file));
  return pages;
}

void SpillFiles::unmap(void* start, size_t bytes) {
  const std::lock_guard lock(mutex_);
  munmap(start, bytes);
  if (files_.erase(start) == 0) anonymous_bytes_ -= bytes;
}

}  // namespace jvmwatch
