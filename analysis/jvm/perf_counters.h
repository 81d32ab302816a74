#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

namespace jvmwatch {

// An index of HotSpot's performance counters (hsperfdata), in this process's memory or in a mapped file.
// Values are read in place, so they are current and reading them never involves the JVM.
class PerfCounters {
 public:
  PerfCounters() = default;
  // Indexes the counters that exist now; `memory` must outlive this object. Throws if it is malformed.
  explicit PerfCounters(std::string_view memory);

  // Null or nullopt if the JVM has no such counter.
  const volatile int64_t* find_number(std::string_view name) const;
  std::optional<int64_t> get_number(std::string_view name) const;

  // The whole buffer of a string counter, which holds a NUL-terminated value. Empty if the JVM has no such counter.
  std::string_view get_string_buffer(std::string_view name) const;
  std::string_view get_string(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const volatile int64_t*> numbers_;
  std::unordered_map<std::string_view, std::string_view> strings_;
};

}  // namespace jvmwatch
