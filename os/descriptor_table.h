#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// Inspects this process's file descriptors. Works at the descriptor limit, and does not wait for a network file system.
namespace jvmwatch {

struct DescriptorIdentity {
  bool operator==(const DescriptorIdentity&) const = default;

  std::string_view kind;  // file, directory, socket, pipe, epoll, eventfd, inotify or other
  uint64_t device = 0, inode = 0;
};

// Returns nullopt if `descriptor` is not open.
std::optional<DescriptorIdentity> identify_descriptor(int descriptor);

// Exact for a table of up to `max_probe_count` numbers. Beyond that, it is estimated from that many random ones.
std::map<std::string, int64_t> count_descriptors_by_kind(int max_probe_count = 8192);

bool has_free_descriptor();

// The soft RLIMIT_NOFILE.
int64_t read_descriptor_limit();

}  // namespace jvmwatch
