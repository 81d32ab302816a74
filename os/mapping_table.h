#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace jvmwatch {

struct MappingCounts {
  std::map<std::string, int64_t> count_by_kind;  // file, anonymous, or heap for ZGC's
  int64_t total_count = 0;
};

// Reads /proc/self/maps, at about 1 µs for each mapping. Returns nullopt if it cannot be opened, as at the descriptor
// limit, or if it takes over 0.5 s of CPU time.
std::optional<MappingCounts> count_mappings();

// vm.max_map_count.
std::optional<int64_t> read_mapping_limit();

}  // namespace jvmwatch
