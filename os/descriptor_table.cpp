#include "os/descriptor_table.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <format>
#include <random>

#include "os/file.h"
#include "os/syscall_policy.h"
#include "os/system_paths.h"

namespace jvmwatch {
namespace {

// The system call's number and the kernel's struct statx, which the oldest supported headers lack.
#ifdef __x86_64__
constexpr long kStatxSyscall = 332;
#else
constexpr long kStatxSyscall = 291;  // AArch64
#endif

struct ExtendedStatus {
  std::array<uint32_t, 7> before_mode;
  uint16_t mode;
  uint64_t inode;
  std::array<uint64_t, 12> before_device;
  uint32_t device_major, device_minor;
  std::array<uint64_t, 14> after_device;
};
static_assert(sizeof(ExtendedStatus) == 256);

// fstat() on NFS or FUSE asks the server, so it is only the fallback for kernels and seccomp filters without statx.
bool read_cached_status(int descriptor, struct stat& status) {
  if (!can_use_optional_syscalls()) return fstat(descriptor, &status) == 0;
  constexpr int kDontSync = 0x4000;          // AT_STATX_DONT_SYNC
  constexpr unsigned kTypeAndInode = 0x101;  // STATX_TYPE | STATX_INO
  ExtendedStatus extended{};
  if (syscall(kStatxSyscall, descriptor, "", AT_EMPTY_PATH | kDontSync, kTypeAndInode, &extended) != 0) {
    return errno != EBADF && fstat(descriptor, &status) == 0;
  }
  status.st_mode = extended.mode;
  status.st_ino = extended.inode;
  status.st_dev = makedev(extended.device_major, extended.device_minor);
  return true;
}

// These share one inode, and differ only in the target of their link in procfs.
std::string_view classify_anonymous_inode(int descriptor) {
  std::array<char, 64> buffer{};
  const ssize_t size = readlink(get_descriptor_path(descriptor).c_str(), buffer.data(), buffer.size());
  const std::string_view target(buffer.data(), std::max<ssize_t>(size, 0));
  if (target == "anon_inode:[eventpoll]") return "epoll";
  if (target == "anon_inode:[eventfd]") return "eventfd";
  return target == "anon_inode:inotify" ? "inotify" : "other";
}

std::string_view classify_descriptor(int descriptor, mode_t mode) {
  if (S_ISREG(mode) || S_ISCHR(mode) || S_ISBLK(mode)) return "file";
  if (S_ISDIR(mode)) return "directory";
  if (S_ISSOCK(mode)) return "socket";
  return S_ISFIFO(mode) ? "pipe" : classify_anonymous_inode(descriptor);
}

}  // namespace

std::optional<DescriptorIdentity> identify_descriptor(int descriptor) {
  struct stat status{};
  if (!read_cached_status(descriptor, status)) return std::nullopt;
  return DescriptorIdentity{classify_descriptor(descriptor, status.st_mode), status.st_dev, status.st_ino};
}

// Probes by number: listing /proc/self/fd needs a descriptor, and makes the kernel allocate an inode for each entry.
std::map<std::string, int64_t> count_descriptors_by_kind(int max_probe_count) {
  // If no descriptor is free to read the table's size, then the table is as large as the limit.
  const auto status = try_read_file("/proc/self/status");
  if (!status && errno != EMFILE) return {};
  const int64_t table_size = find_number_after(status.value_or(""), "FDSize:").value_or(read_descriptor_limit());
  const int64_t stride = std::max<int64_t>(1, (table_size + max_probe_count - 1) / max_probe_count);
  // A fixed offset would alias with a leak that opens several kinds in turn.
  std::minstd_rand random;
  std::map<std::string, int64_t> counts;
  for (int64_t start = 0; start < table_size; start += stride) {
    const int64_t weight = std::min(stride, table_size - start);
    if (const auto identity = identify_descriptor(static_cast<int>(start + random() % weight))) {
      counts[std::string(identity->kind)] += weight;
    }
  }
  return counts;
}

bool has_free_descriptor() { return FileDescriptor(open("/", O_PATH | O_CLOEXEC)) || errno != EMFILE; }

int64_t read_descriptor_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::min<rlim_t>(limit.rlim_cur, INT_MAX) : INT_MAX;
}

}  // namespace jvmwatch
