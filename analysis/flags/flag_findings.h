#pragma once

#include <optional>
#include <vector>

#include "analysis/flags/flag_table.h"
#include "os/cgroup.h"
#include "os/heap_dump_target.h"

namespace jvmwatch {

struct HostEnvironment {
  CgroupStats cgroup;
  std::optional<HeapDumpTarget> heap_dump;
  // Resident memory outside the Java heap. If absent, the minimum for a JVM is assumed.
  std::optional<int64_t> non_heap_bytes;
};

// Returns nullopt unless HeapDumpOnOutOfMemoryError is enabled.
std::optional<HeapDumpSettings> get_heap_dump_settings(const FlagTable& flags, int jdk_version);

// Returns findings in descending severity. Reads MaxHeapSize, InitialHeapSize, MaxRAM, MaxRAMPercentage,
// MinRAMPercentage, MaxDirectMemorySize, MaxMetaspaceSize, UseContainerSupport, UseCompressedOops, HeapDumpGzipLevel
// and the collectors' Use...GC.
std::vector<v1::Finding> find_flag_problems(const FlagTable& flags, const HostEnvironment& host);

}  // namespace jvmwatch
