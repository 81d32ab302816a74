#pragma once

#include <string>
#include <string_view>

namespace jvmwatch {

// The default is the fastest compression level: the agent's CPU time is charged to the application.
std::string compress_gzip(std::string_view bytes, int level = 1);

// Decompresses the file if it is gzipped. A truncated stream gives its valid prefix. Throws above `max_bytes`.
std::string read_maybe_gzipped(const std::string& path, size_t max_bytes);

// Like read_maybe_gzipped, but returns only the first `max_bytes`.
std::string read_maybe_gzipped_prefix(const std::string& path, size_t max_bytes);

}  // namespace jvmwatch
