#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"

namespace jvmwatch {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;

// "4096", "64m", "64M", "1.5 GiB", "64MB". Units are powers of 1024, as in -Xmx. Throws on anything else.
uint64_t parse_size(std::string_view text);

std::string format_bytes(double bytes);         // "412 MiB", "3.1 GiB"
std::string format_count(uint64_t count);       // "1,204,311"
std::string format_duration(Seconds duration);  // "85 µs", "3.2 ms", "2 h 10 min"

std::string format_count(uint64_t count, std::string_view noun);  // "1 thread", "1,204 threads"

}  // namespace jvmwatch
