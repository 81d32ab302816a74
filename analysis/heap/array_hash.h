#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace jvmwatch::heap {

// Longer arrays are read to their end only if they equal another one in this prefix.
constexpr size_t kHashedPrefixBytes = 65536;

// Set in a hash if the first bytes are all those that redaction tools write: 0 or '?'.
constexpr uint64_t kBlankFlag = 1;

inline uint64_t hash_prefix(std::string_view contents) {
  contents = contents.substr(0, kHashedPrefixBytes);
  constexpr size_t kMaxTestedBytes = 64;
  const bool is_blank =
      contents.substr(0, kMaxTestedBytes).find_first_not_of(std::string_view("\0?", 2)) == std::string_view::npos;
  return (std::hash<std::string_view>()(contents) & ~kBlankFlag) | (is_blank ? kBlankFlag : 0);
}

}  // namespace jvmwatch::heap
