#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/time.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// The facts of one hs_err file. It has no command line, -D value or environment variable, so no report can show one.
struct CrashLog {
  using Amount = std::optional<int64_t>;  // In bytes, or a count. Absent if the log omits it, or if it is unlimited

  enum class Kind {
    kNativeMemory,  // The JVM's own allocation failed
    kJavaError,     // A flag made an OutOfMemoryError fatal
    kOther,         // A signal or an internal error
  };

  std::string path;
  Kind kind = Kind::kOther;
  std::string error_name;  // "SIGSEGV" or "Internal Error"
  std::string message;
  std::string problematic_frame;
  std::string full_log_path;  // Set in the summary that the JVM prints on stdout
  Amount requested_bytes;
  bool is_malloc = false;
  bool is_sent_by_kill = false;
  bool is_starting = false;
  bool has_system_section = false;

  v1::Run run;
  v1::Failure failure;   // The thread and its Java frames
  std::string platform;  // "linux", "windows"...
  bool is_32_bit = false;
  std::string time;                    // As printed
  std::optional<UnixTime> local_time;  // As if the zone were UTC
  bool is_utc = false;
  std::optional<Duration> uptime;

  std::map<std::string, int64_t> thread_counts;  // Java threads, by normalized name
  std::map<std::string, int64_t> tracked_bytes;  // Committed, by category of Native Memory Tracking
  Amount heap_address, break_address;            // The start of the Java heap, and the end of the C heap
  Amount virtual_bytes, data_bytes, resident_bytes, malloc_bytes, mapping_count;

  Amount max_virtual_bytes, max_data_bytes, max_user_threads, max_mapping_count;
  bool has_data_limit_entry = false;
  Amount physical_bytes, available_bytes, swap_bytes, free_swap_bytes;
  bool has_available_entry = false;            // Old kernels have no MemAvailable
  Amount commit_limit_bytes, committed_bytes;  // Of the system. On Windows the limit is always enforced
  Amount container_limit_bytes, max_tasks, task_count;
};

}  // namespace jvmwatch
