#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "os/buffer.h"
#include "os/file.h"

namespace jvmwatch {

struct SpillDirectory {
  std::string path;
  uint64_t available_bytes;
};

// The first of $TMPDIR, /var/tmp and /tmp that is writable and on a disk. A tmpfs would count as memory.
std::optional<SpillDirectory> find_spill_directory();

// While it exists, the Buffers that do not fit into `max_anonymous_bytes` map unlinked files. The kernel can evict
// their pages, so they count against neither a cgroup's limit nor RLIMIT_DATA. Every Buffer must be destroyed before it
// is.
class SpillFiles final : public PageSource {
 public:
  SpillFiles(std::string directory, uint64_t max_anonymous_bytes);
  SpillFiles(const SpillFiles&) = delete;
  ~SpillFiles() override;

  // Throws if the disk is full.
  void* remap(void* start, size_t old_bytes, size_t new_bytes) override;
  void unmap(void* start, size_t bytes) override;

 private:
  FileDescriptor create_file() const;

  const std::string directory_;
  const uint64_t max_anonymous_bytes_;
  std::mutex mutex_;
  uint64_t anonymous_bytes_ = 0;
  std::map<void*, FileDescriptor> files_;
};

}  // namespace jvmwatch
