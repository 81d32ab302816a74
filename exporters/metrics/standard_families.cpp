#include <algorithm>

#include "exporters/metrics/families.h"
#include "exporters/metrics/standard_definitions.h"

namespace jvmwatch {
namespace {

using namespace metric_definitions;
using enum MetricWriter::Type;

constexpr LabelConventions kClientJavaConventions{
    .thread_states = {"UNKNOWN", "NEW", "RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING", "TERMINATED"}};

constexpr MetricRow kClientJavaCommonRows[] = {
    {"jvm_memory_pool_collection_used_bytes", kGauge, kPoolUsedAfterGc, {"pool"}},
    {"jvm_memory_pool_collection_committed_bytes", kGauge, kPoolCommittedAfterGc, {"pool"}},
    {"jvm_memory_pool_collection_max_bytes", kGauge, kPoolMaxAfterGc, {"pool"}},
    {"jvm_memory_pool_collection_init_bytes", kGauge, kPoolInitAfterGc, {"pool"}},
    {"jvm_memory_pool_allocated_bytes_total", kCounter, kPoolAllocated, {"pool"}},
    {"jvm_memory_objects_pending_finalization", kGauge, kPendingFinalization},
    {"jvm_buffer_pool_used_bytes", kGauge, kBufferUsed, {"pool"}},
    {"jvm_buffer_pool_capacity_bytes", kGauge, kBufferCapacity, {"pool"}},
    {"jvm_buffer_pool_used_buffers", kGauge, kBufferCount, {"pool"}},
    {"jvm_gc_collection_seconds", kSummary, kCollectorTime, {"gc"}},
    {"jvm_threads_current", kGauge, kThreadCount},
    {"jvm_threads_daemon", kGauge, kDaemonThreads},
    {"jvm_threads_peak", kGauge, kPeakThreads},
    {"jvm_threads_started_total", kCounter, kThreadsStarted},
    {"jvm_threads_deadlocked", kGauge, kDeadlockedThreads},
    {"jvm_threads_deadlocked_monitor", kGauge, kMonitorDeadlockedThreads},
    {"jvm_threads_state", kGauge, kThreadsByState, {"state"}},
    {"jvm_classes_currently_loaded", kGauge, kClassCount},
    {"jvm_classes_loaded_total", kCounter, kClassesLoaded},
    {"jvm_classes_unloaded_total", kCounter, kClassesUnloaded},
    {"process_cpu_seconds_total", kCounter, kCpuTime},
    {"process_start_time_seconds", kGauge, kStartTime},
    {"process_open_fds", kGauge, kOpenFiles},
    {"process_max_fds", kGauge, kMaxFiles},
    {"process_virtual_memory_bytes", kGauge, kVirtualMemory},
    {"process_resident_memory_bytes", kGauge, kResidentMemory},
};

constexpr MetricRow kClientJava1Rows[] = {
    {"jvm_memory_used_bytes", kGauge, kAreaUsed, {"area"}},
    {"jvm_memory_committed_bytes", kGauge, kAreaCommitted, {"area"}},
    {"jvm_memory_max_bytes", kGauge, kAreaMax, {"area"}},
    {"jvm_memory_init_bytes", kGauge, kAreaInit, {"area"}},
    {"jvm_memory_pool_used_bytes", kGauge, kPoolUsed, {"pool"}},
    {"jvm_memory_pool_committed_bytes", kGauge, kPoolCommitted, {"pool"}},
    {"jvm_memory_pool_max_bytes", kGauge, kPoolMax, {"pool"}},
    {"jvm_memory_pool_init_bytes", kGauge, kPoolInit, {"pool"}},
    {"jvm_runtime_info", kGauge, kRuntimeInfo, {"runtime", "vendor", "version"}},
    {"jvm_compilation_time_seconds_total", kCounter, kCompilationTime},
    {"jvm_native_memory_reserved_bytes", kGauge, kNativeReserved, {"pool"}},
    {"jvm_native_memory_committed_bytes", kGauge, kNativeCommitted, {"pool"}},
};

constexpr MetricRow kClientJava0Rows[] = {
    {"jvm_memory_bytes_used", kGauge, kAreaUsed, {"area"}},
    {"jvm_memory_bytes_committed", kGauge, kAreaCommitted, {"area"}},
    {"jvm_memory_bytes_max", kGauge, kAreaMax, {"area"}},
    {"jvm_memory_bytes_init", kGauge, kAreaInit, {"area"}},
    {"jvm_memory_pool_bytes_used", kGauge, kPoolUsed, {"pool"}},
    {"jvm_memory_pool_bytes_committed", kGauge, kPoolCommitted, {"pool"}},
    {"jvm_memory_pool_bytes_max", kGauge, kPoolMax, {"pool"}},
    {"jvm_memory_pool_bytes_init", kGauge, kPoolInit, {"pool"}},
    {"jvm_info", kGauge, kRuntimeInfo, {"runtime", "vendor", "version"}},
};

constexpr LabelConventions kMicrometerConventions{
    .thread_states = {"", "new", "runnable", "blocked", "waiting", "timed-waiting", "terminated"}};

constexpr MetricRow kMicrometerRows[] = {
    {"jvm_memory_used_bytes", kGauge, kPoolUsed, {"id", "area"}},
    {"jvm_memory_committed_bytes", kGauge, kPoolCommitted, {"id", "area"}},
    {"jvm_memory_max_bytes", kGauge, kPoolMax, {"id", "area"}},
    {"jvm_memory_used_after_last_gc_bytes", kGauge, kPoolUsedAfterGc, {"id", "area"}},
    {"jvm_memory_usage_after_gc", kGauge, kLongLivedUsageRatio, {"area", "pool"}},
    {"jvm_buffer_count_buffers", kGauge, kBufferCount, {"id"}},
    {"jvm_buffer_memory_used_bytes", kGauge, kBufferUsed, {"id"}},
    {"jvm_buffer_total_capacity_bytes", kGauge, kBufferCapacity, {"id"}},
    {"jvm_gc_pause_seconds", kSummary, kPauseTime, {"gc", "action", "cause"}},
    {"jvm_gc_pause_seconds_max", kGauge, kMaxPause, {"gc", "action", "cause"}},
    {"jvm_gc_concurrent_phase_time_seconds", kSummary, kConcurrentTime, {"gc", "action", "cause"}},
    {"jvm_gc_concurrent_phase_time_seconds_max", kGauge, kMaxConcurrentTime, {"gc", "action", "cause"}},
    {"jvm_gc_memory_allocated_bytes_total", kCounter, kYoungAllocated},
    {"jvm_gc_memory_promoted_bytes_total", kCounter, kLongLivedGrowth},
    {"jvm_gc_live_data_size_bytes", kGauge, kLongLivedLive},
    {"jvm_gc_max_data_size_bytes", kGauge, kLongLivedMax},
    {"jvm_gc_overhead", kGauge, kGcOverhead},
    {"jvm_threads_live_threads", kGauge, kThreadCount},
    {"jvm_threads_daemon_threads", kGauge, kDaemonThreads},
    {"jvm_threads_peak_threads", kGauge, kPeakThreads},
    {"jvm_threads_started_threads_total", kCounter, kThreadsStarted},
    {"jvm_threads_states_threads", kGauge, kThreadsByState, {"state"}},
    {"jvm_threads_deadlocked_threads", kGauge, kDeadlockedThreads},
    {"jvm_threads_deadlocked_monitor_threads", kGauge, kMonitorDeadlockedThreads},
    {"jvm_classes_loaded_classes", kGauge, kClassCount},
    {"jvm_classes_loaded_count_classes_total", kCounter, kClassesLoaded},
    {"jvm_classes_unloaded_classes_total", kCounter, kClassesUnloaded},
    {"jvm_compilation_time_ms_total", kCounter, kCompilationTime, {"compiler"}, "", 1e3},
    {"jvm_info", kGauge, kRuntimeInfo, {"runtime", "vendor", "version"}},
    {"process_uptime_seconds", kGauge, kUptime},
    {"process_start_time_seconds", kGauge, kStartTime},
    {"process_cpu_usage", kGauge, kProcessLoad},
    {"process_cpu_time_ns_total", kCounter, kCpuTime, {}, "", 1e9},
    {"process_files_open_files", kGauge, kOpenFiles},
    {"process_files_max_files", kGauge, kMaxFiles},
    {"system_cpu_usage", kGauge, kSystemLoad},
    {"system_cpu_count", kGauge, kProcessorCount},
    {"system_load_average_1m", kGauge, kLoadAverage},
};

constexpr LabelConventions kOtelConventions{
    .non_heap = "non_heap",
    .thread_states = {"unknown", "new", "runnable", "blocked", "waiting", "timed_waiting", "terminated"},
    .exports_undefined_sizes = false};
constexpr MetricRow::LabelNames kOtelPoolLabels{"jvm.memory.pool.name", "jvm.memory.type"};

constexpr MetricRow kOtelRows[] = {
    {"jvm.memory.used", kUpDownCounter, kPoolUsed, kOtelPoolLabels, "By"},
    {"jvm.memory.committed", kUpDownCounter, kPoolCommitted, kOtelPoolLabels, "By"},
    {"jvm.memory.limit", kUpDownCounter, kPoolMax, kOtelPoolLabels, "By"},
    {"jvm.memory.init", kUpDownCounter, kPoolInit, kOtelPoolLabels, "By"},
    {"jvm.memory.used_after_last_gc", kUpDownCounter, kPoolUsedAfterGc, kOtelPoolLabels, "By"},
    {"jvm.buffer.memory.used", kUpDownCounter, kBufferUsed, {"jvm.buffer.pool.name"}, "By"},
    {"jvm.buffer.memory.limit", kUpDownCounter, kBufferCapacity, {"jvm.buffer.pool.name"}, "By"},
    {"jvm.buffer.count", kUpDownCounter, kBufferCount, {"jvm.buffer.pool.name"}, "{buffer}"},
    {"jvm.gc.duration", kHistogram, kCollectionDuration, {"jvm.gc.name", "jvm.gc.action"}, "s"},
    {"jvm.thread.count",
     kUpDownCounter,
     kThreadsByStateAndDaemon,
     {"jvm.thread.state", "jvm.thread.daemon"},
     "{thread}"},
    {"jvm.class.count", kUpDownCounter, kClassCount, {}, "{class}"},
    {"jvm.class.loaded", kCounter, kClassesLoaded, {}, "{class}"},
    {"jvm.class.unloaded", kCounter, kClassesUnloaded, {}, "{class}"},
    {"jvm.cpu.count", kUpDownCounter, kProcessorCount, {}, "{cpu}"},
    {"jvm.cpu.time", kCounter, kCpuTime, {}, "s"},
    {"jvm.cpu.recent_utilization", kGauge, kProcessLoad, {}, "1"},
    {"jvm.system.cpu.utilization", kGauge, kSystemLoad, {}, "1"},
    {"jvm.system.cpu.load_1m", kGauge, kLoadAverage, {}, "{run_queue_item}"},
    {"jvm.file_descriptor.count", kUpDownCounter, kOpenFiles, {}, "{file_descriptor}"},
    {"jvm.file_descriptor.limit", kUpDownCounter, kMaxFiles, {}, "{file_descriptor}"},
};

std::string replace_dots(std::string_view name) {
  std::string result(name);
  std::ranges::replace(result, '.', '_');
  return result;
}

// Translates names like the Prometheus exporter of OpenTelemetry's Java agent.
void write_translated_row(const MetricRow& otel_row, const v1::Measures& measures, MetricWriter& writer) {
  std::string name = replace_dots(otel_row.name);
  if (otel_row.unit == "By") name += "_bytes";
  if (otel_row.unit == "s") name += "_seconds";
  if (otel_row.type == kCounter) name += "_total";
  const std::array labels{replace_dots(otel_row.label_names[0]), replace_dots(otel_row.label_names[1]),
                          replace_dots(otel_row.label_names[2])};
  const MetricRow row{name, otel_row.type, otel_row.definition, {labels[0], labels[1], labels[2]}};
  write_rows({&row, 1}, kOtelConventions, measures, writer);
}

}  // namespace

void write_standard_families(const v1::Measures& measures, NamingScheme naming_scheme, MetricWriter& writer) {
  switch (naming_scheme) {
    case NamingScheme::kClientJava:
      write_rows(kClientJava1Rows, kClientJavaConventions, measures, writer);
      return write_rows(kClientJavaCommonRows, kClientJavaConventions, measures, writer);
    case NamingScheme::kClientJava0:
      write_rows(kClientJava0Rows, kClientJavaConventions, measures, writer);
      return write_rows(kClientJavaCommonRows, kClientJavaConventions, measures, writer);
    case NamingScheme::kMicrometer:
      return write_rows(kMicrometerRows, kMicrometerConventions, measures, writer);
    case NamingScheme::kOtel:
      for (const MetricRow& row : kOtelRows) write_translated_row(row, measures, writer);
  }
}

void write_otlp_families(const v1::Measures& measures, MetricWriter& writer) {
  write_rows(kOtelRows, kOtelConventions, measures, writer);
}

}  // namespace jvmwatch
