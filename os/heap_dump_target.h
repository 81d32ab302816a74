#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace jvmwatch {

// The current state of the path to which the JVM would write a heap dump.
struct HeapDumpTarget {
  std::string file;  // In the JVM's mount namespace
  bool exists = false;
  bool directory_exists = true;
  bool is_directory_writable = true;
  bool is_name_reused = false;  // The JVM's next start will choose the same name
  bool is_on_tmpfs = false;     // tmpfs counts against the cgroup memory limit
  std::optional<int64_t> free_bytes;
};

struct HeapDumpSettings {
  std::string path;  // -XX:HeapDumpPath, which may be empty
  bool is_gzipped = false;
  int jdk_version = 0;

  bool operator==(const HeapDumpSettings&) const = default;
};

// `pid` defaults to this process.
HeapDumpTarget inspect_heap_dump_target(const HeapDumpSettings& settings, std::optional<pid_t> pid = std::nullopt);

}  // namespace jvmwatch
