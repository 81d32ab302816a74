#pragma once

#include <optional>
#include <string>

#include "analysis/jvm/perf_counters.h"
#include "base/time.h"
#include "cli/attach/jvm_process.h"
#include "jvmwatch/v1/jvms.pb.h"

namespace jvmwatch {

// Interprets a snapshot of a JVM's performance counters. If `bytes` is empty, every value is unknown.
class JvmCounters {
 public:
  explicit JvmCounters(std::string bytes);
  JvmCounters(const JvmCounters&) = delete;

  // Reads the JVM's hsperfdata file, falling back to its agent.
  static JvmCounters read(const JvmProcess& jvm);

  bool empty() const { return !counters_.get_number("sun.os.hrt.frequency"); }
  std::string get_main() const;
  std::string get_java_version() const;
  int get_jdk_version() const;  // 8, 11, 17... or 0
  std::string_view get_jvm_arguments() const { return counters_.get_string("java.rt.vmArgs"); }
  bool is_attach_disabled() const { return counters_.get_string("sun.rt.jvmCapabilities").starts_with('0'); }

  v1::Collector get_collector() const;
  std::optional<Uptime> get_uptime() const;
  std::optional<Duration> get_total_pause_time() const;
  std::optional<int64_t> get_heap_used_bytes() const;
  std::optional<int64_t> get_heap_max_bytes() const;
  v1::JvmStatistics get_statistics() const;

 private:
  std::optional<Duration> get_duration(std::string_view ticks_counter) const;

  std::string bytes_;
  PerfCounters counters_;
};

}  // namespace jvmwatch
