#pragma once

#include "agent/hotspot/vm_structs.h"
#include "analysis/jvm/perf_counters.h"

namespace jvmwatch {

// The memory of this JVM's performance counters, which is never unmapped. Empty under -XX:-UsePerfData.
inline std::string_view find_perf_memory(const VmStructs& structs) {
  const uintptr_t start = structs.find_address("PerfMemory::_start");
  const uintptr_t capacity = structs.find_address("PerfMemory::_capacity");
  if (start == 0 || capacity == 0 || read_volatile<const char*>(start) == nullptr) return {};
  return {read_volatile<const char*>(start), read_volatile<size_t>(capacity)};
}

inline PerfCounters find_perf_counters(const VmStructs& structs) {
  const std::string_view memory = find_perf_memory(structs);
  return memory.empty() ? PerfCounters() : PerfCounters(memory);
}

}  // namespace jvmwatch
