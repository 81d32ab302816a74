#include "analysis/crash/crash_report.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "analysis/crash/crash_limits.h"
#include "analysis/jvm/log_text.h"
#include "analysis/memory/report.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

// No leak is as fast as this.
constexpr Duration kMaxStartupTime = 5s;
constexpr size_t kMaxListedCrashes = 20;
constexpr const char* kAgentAdvice =
    "A crash log has no history, so it cannot tell a leak from a limit that is too low. With the agent, the next "
    "report "
    "can.";

using NamedCount = std::pair<std::string, int64_t>;

std::vector<NamedCount> list_largest(const std::map<std::string, int64_t>& counts, size_t max_count) {
  std::vector<NamedCount> entries(counts.begin(), counts.end());
  std::ranges::stable_sort(entries, std::greater(), &NamedCount::second);
  entries.resize(std::min(entries.size(), max_count));
  return entries;
}

std::string format_headline(const std::string& event, const v1::Report& report) {
  const v1::Limit& limit = report.limit();
  if (limit.setting().empty()) return event;
  if (!limit.has_value()) return std::format("{} ({})", event, limit.setting());
  const bool is_count = report.resource() == v1::RESOURCE_THREADS || report.resource() == v1::RESOURCE_MEMORY_MAPPINGS;
  return std::format("{} (limit {}, {})", event, is_count ? format_count(limit.value()) : format_bytes(limit.value()),
                     limit.setting());
}

void add_process_evidence(const CrashLog& log, v1::Report& report) {
  std::vector<std::string> parts;
  if (log.resident_bytes) parts.push_back(format_bytes(*log.resident_bytes) + " resident");
  if (log.data_bytes && !log.resident_bytes) parts.push_back(format_bytes(*log.data_bytes) + " committed");
  if (log.malloc_bytes) parts.push_back(format_bytes(*log.malloc_bytes) + " from malloc");
  if (log.run.max_heap_bytes() > 0) parts.push_back("a Java heap of up to " + format_bytes(log.run.max_heap_bytes()));
  if (!log.thread_counts.empty()) {
    const NamedCount largest = list_largest(log.thread_counts, 1).front();
    const bool is_dominant = largest.second >= 100 && largest.second > count_java_threads(log) / 2;
    parts.push_back(format_count(count_java_threads(log), "Java thread") +
                    (is_dominant ? std::format(" ({} x \"{}\")", format_count(largest.second), largest.first) : ""));
  }
  if (!parts.empty()) report.add_evidence(std::format("The process had {}.", join(parts, ", ")));

  const auto format_category = [](const NamedCount& entry) { return entry.first + ' ' + format_bytes(entry.second); };
  if (log.tracked_bytes.empty()) return;
  report.add_evidence(
      std::format("Committed, by Native Memory Tracking: {}.",
                  join(list_largest(log.tracked_bytes, 4) | std::views::transform(format_category), ", ")));
}

void explain_unknown_limit(const CrashLog& log, v1::Report& report) {
  if (!log.has_system_section) {
    report.add_evidence("The limit is unknown, because the log ends before the system's limits.");
    return;
  }
  report.add_evidence(std::format(
      "No limit that the log records was reached{}.",
      log.available_bytes ? ", and the system had " + format_bytes(*log.available_bytes) + " available" : ""));
  if (log.platform == "linux" && !log.has_data_limit_entry) {
    report.add_advice("Check ulimit -d, which this JDK does not record, in /proc/PID/limits of a running instance.");
  }
  report.add_advice(is_thread_start_failure(log)
                        ? "Check ulimit -u, the cgroup's pids.max, kernel.threads-max and kernel.pid_max. An old "
                          "container runtime's seccomp filter also causes this, by refusing clone3."
                        : "Check whether another process took the memory for a moment.");
}

void explain_native_failure(const CrashLog& log, v1::Report& report) {
  if (log.message.contains("CodeCache")) {
    report.set_resource(v1::RESOURCE_CODE_CACHE);
    report.mutable_limit()->set_setting("-XX:ReservedCodeCacheSize");
    report.set_headline(format_headline("out of code cache", report));
    report.add_evidence("The code cache had no space for code that the JVM cannot run without.");
    report.add_advice("Raise -XX:ReservedCodeCacheSize.");
    return;
  }
  const std::optional<ExhaustedLimit> limit = find_exhausted_limit(log);
  const bool is_thread_failure = !limit && is_thread_start_failure(log);
  report.set_resource(limit ? limit->resource : is_thread_failure ? v1::RESOURCE_THREADS : v1::RESOURCE_NATIVE);
  if (log.requested_bytes) {
    report.add_evidence(std::format("The operating system refused a request for {}{}. This is not a full Java heap.",
                                    format_bytes(*log.requested_bytes), log.is_malloc ? " from malloc" : ""));
  }
  if (limit) {
    *report.mutable_limit() = limit->limit;
    report.add_evidence(limit->evidence);
    report.add_advice(limit->advice);
  } else {
    explain_unknown_limit(log, report);
  }
  const char* event = report.resource() == v1::RESOURCE_THREADS           ? "out of threads"
                      : report.resource() == v1::RESOURCE_MEMORY_MAPPINGS ? "out of memory mappings"
                                                                          : "out of native memory";
  report.set_headline(format_headline(event, report));
  add_process_evidence(log, report);

  const bool is_startup = log.is_starting || (log.uptime && *log.uptime < kMaxStartupTime);
  if (limit && log.is_malloc && report.resource() == v1::RESOURCE_NATIVE && limit->limit.has_value() &&
      log.requested_bytes > limit->limit.value()) {
    report.set_verdict(v1::VERDICT_OVERSIZED_REQUEST);
  } else if (limit && log.is_starting) {
    report.set_verdict(v1::VERDICT_UNDERSIZED);
    report.add_evidence("The JVM failed while starting, so its settings do not fit the limit.");
  } else if (!is_startup && log.has_system_section) {
    report.add_advice(kAgentAdvice);
  }
  if (report.verdict() != v1::VERDICT_INCONCLUSIVE && limit->is_certain) report.set_confidence(v1::CONFIDENCE_HIGH);
  if (log.container_limit_bytes && !limit) {
    report.add_notes(
        std::format("The container's limit of {} is not the cause: it kills a process without a crash log.",
                    format_bytes(*log.container_limit_bytes)));
  }
}

void explain_java_error(const CrashLog& log, v1::Report& report) {
  struct ErrorKind {
    std::string_view markers;
    v1::Resource resource;
    const char *event, *setting;
  };
  static constexpr std::array<ErrorKind, 5> kErrorKinds{{
      {"Java heap space|GC overhead limit", v1::RESOURCE_HEAP, "out of Java heap", "-Xmx"},
      {"Compressed class space", v1::RESOURCE_CLASS_METASPACE, "out of class space", "-XX:CompressedClassSpaceSize"},
      {"Metaspace", v1::RESOURCE_METASPACE, "out of metaspace", "-XX:MaxMetaspaceSize"},
      {"array size exceeds", v1::RESOURCE_ARRAY_SIZE, "array too large for the JVM", ""},
      {"", v1::RESOURCE_UNKNOWN, "OutOfMemoryError", ""},
  }};
  const ErrorKind& kind = *std::ranges::find_if(
      kErrorKinds, [&](const ErrorKind& k) { return k.markers.empty() || contains_any(log.message, k.markers); });
  report.set_resource(kind.resource);
  report.mutable_limit()->set_setting(kind.setting);
  if (kind.resource == v1::RESOURCE_HEAP && log.run.max_heap_bytes() > 0) {
    report.mutable_limit()->set_value(log.run.max_heap_bytes());
  }
  report.set_headline(format_headline(kind.event, report));
  report.add_evidence(std::format(
      "{} turned an OutOfMemoryError into this crash. No native allocation failed.",
      log.message.contains("OutOfMemory encountered") ? "-XX:+CrashOnOutOfMemoryError" : "-XX:AbortVMOnException"));
  if (kind.resource == v1::RESOURCE_ARRAY_SIZE) {
    report.set_verdict(v1::VERDICT_OVERSIZED_REQUEST);
    report.set_confidence(v1::CONFIDENCE_HIGH);
    report.add_advice("Bound the size of the array; a larger heap does not help.");
    return;
  }
  report.add_advice(
      "If the JVM wrote a heap dump, run `jvmwatch heap` on it. If it had the agent, run `jvmwatch report` "
      "on its output directory.");
  report.add_advice(kAgentAdvice);
}

void explain_other_crash(const CrashLog& log, v1::Report& report) {
  report.set_trigger(v1::TRIGGER_UNKNOWN);
  if (log.error_name.empty() ||
      (log.error_name == "Internal Error" && log.run.vm_name().empty() && log.message.empty())) {
    report.set_headline("crashed, and the log ends before the cause");
    return;
  }
  report.set_headline(std::format("crashed with {}, which is not an out-of-memory failure", log.error_name));
  if (log.message.empty()) report.mutable_failure()->set_description(log.error_name);
  if (!log.problematic_frame.empty()) report.add_evidence(std::format("The crash was in: {}", log.problematic_frame));
  if (log.is_sent_by_kill) {
    report.add_advice("Another process sent this signal; find out which one.");
  } else if (log.error_name == "SIGBUS") {
    report.add_advice("Check for a mapped file that was truncated or replaced, and for a full /tmp or /dev/shm.");
  } else if (log.problematic_frame.starts_with("C ")) {
    report.add_advice("The fault is in native code: check that library and its callers in the log's native frames.");
  } else {
    report.add_advice("Check native libraries, agents and uses of Unsafe, and try the latest update of this JDK.");
  }
  // Native code that does not check the result of malloc crashes when memory runs out.
  if (const auto limit = find_exhausted_limit(log); limit && limit->is_certain) {
    report.add_evidence("A lack of memory may still have caused it. " + limit->evidence);
    report.add_advice(limit->advice);
  }
}

v1::Report explain_crash(const CrashLog& log) {
  constexpr size_t kMaxThreadGroups = 20;
  v1::Report report;
  report.set_format_version(kReportFormatVersion);
  report.set_verdict(v1::VERDICT_INCONCLUSIVE);
  report.set_confidence(v1::CONFIDENCE_LOW);
  report.set_trigger(v1::TRIGGER_EXHAUSTION);
  report.set_ending(v1::ENDING_UNCLEAN);
  *report.mutable_run() = log.run;
  *report.mutable_failure() = log.failure;
  report.mutable_failure()->set_description(log.message.empty() ? "the log does not describe it" : log.message);
  if (log.requested_bytes) report.mutable_failure()->set_requested_bytes(*log.requested_bytes);
  if (log.uptime) report.set_uptime_nanos(to_nanos(*log.uptime));
  if (log.local_time && log.is_utc) report.set_time_unix_nanos(to_nanos(*log.local_time));
  for (const auto& [name, count] : list_largest(log.thread_counts, kMaxThreadGroups)) {
    v1::ThreadFamily& group = *report.add_threads();
    group.set_name(name);
    group.set_threads(count);
  }

  if (log.kind == CrashLog::Kind::kNativeMemory) explain_native_failure(log, report);
  if (log.kind == CrashLog::Kind::kJavaError) explain_java_error(log, report);
  if (log.kind == CrashLog::Kind::kOther) explain_other_crash(log, report);

  if (!log.full_log_path.empty()) {
    report.add_advice(std::format("This is only the summary; run `jvmwatch report` on {}", log.full_log_path));
  } else if (!log.has_system_section) {
    report.add_notes("The crash log is truncated.");
  }
  if (!log.is_utc && !log.time.empty()) report.add_notes(std::format("The crash was at {}, local time.", log.time));
  return report;
}

}  // namespace

v1::Report explain_crashes(std::vector<CrashLog> logs) {
  // A summary on stdout has no time, so any whole log takes precedence.
  const auto get_key = [](const CrashLog& log) { return std::tie(log.local_time, log.has_system_section); };
  std::ranges::stable_sort(logs, [&](const CrashLog& a, const CrashLog& b) {
    return get_key(a) != get_key(b) ? get_key(a) < get_key(b) : a.path < b.path;
  });
  v1::Report report = explain_crash(logs.back());
  if (logs.size() == 1) return report;
  report.add_notes(
      std::format("This is the last of {} crashes, from {}.", format_count(logs.size()), logs.back().path));
  for (const CrashLog& log : logs | std::views::reverse | std::views::drop(1) | std::views::take(kMaxListedCrashes)) {
    report.add_notes(
        std::format("{}{}: {}.", log.path, log.time.empty() ? "" : ", " + log.time, explain_crash(log).headline()));
  }
  return report;
}

}  // namespace jvmwatch
