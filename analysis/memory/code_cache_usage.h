#pragma once

#include <optional>

#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

struct CodeCacheUsage {
  int64_t used_bytes = 0, max_bytes = 0;
};

// The sums over the code heaps. Returns nullopt until the pools have been polled.
inline std::optional<CodeCacheUsage> sum_code_cache_usage(const v1::Sample& sample) {
  CodeCacheUsage usage;
  for (const v1::MemoryPool& pool : sample.pools()) {
    if (pool.role() != v1::POOL_ROLE_CODE) continue;
    usage.used_bytes += pool.usage().used();
    usage.max_bytes += pool.usage().max();
  }
  return usage.max_bytes > 0 ? std::optional(usage) : std::nullopt;
}

}  // namespace jvmwatch
