#include "analysis/memory/code_cache_usage.h"
#include "exporters/metrics/family_registry.h"
#include "exporters/metrics/standard_definitions.h"

namespace jvmwatch {
namespace {

using enum MetricWriter::Type;

// Standard metrics that the dashboards and alerts use, under names that are independent of the naming scheme.
constexpr MetricRow kStandardRows[] = {
    {"jvmwatch_pool_used_bytes", kGauge, metric_definitions::kPoolUsed, {"pool", "area"}},
    {"jvmwatch_threads_deadlocked", kGauge, metric_definitions::kDeadlockedThreads},
    {"jvmwatch_cpu_seconds_total", kCounter, metric_definitions::kCpuTime},
    {"jvmwatch_start_time_seconds", kGauge, metric_definitions::kStartTime},
    {"jvmwatch_file_descriptors", kGauge, metric_definitions::kOpenFiles},
    {"jvmwatch_file_descriptors_limit", kGauge, metric_definitions::kMaxFiles},
};

void write_mapping_families(const v1::Process& process, MetricWriter& writer) {
  writer.start_gauge("jvmwatch_memory_mappings", "Memory mappings of the process.")
      .add_series_if(process.has_mappings(), process.mappings());
  writer.start_gauge("jvmwatch_memory_mappings_limit", "The kernel's vm.max_map_count.")
      .add_series_if(process.has_max_mappings(), process.max_mappings());
}

void write_code_cache_families(const v1::Sample& sample, MetricWriter& writer) {
  const std::optional<CodeCacheUsage> usage = sum_code_cache_usage(sample);
  writer.start_gauge("jvmwatch_code_cache_used_bytes", "Bytes in use in all code heaps.")
      .add_series_if(usage.has_value(), usage.value_or(CodeCacheUsage()).used_bytes);
  writer.start_gauge("jvmwatch_code_cache_limit_bytes", "Reserved size of all code heaps.")
      .add_series_if(usage.has_value(), usage.value_or(CodeCacheUsage()).max_bytes);
  writer.start_gauge("jvmwatch_compiler_enabled", "0 while a full code cache has stopped the JIT compiler.")
      .add_series_if(sample.compiler().has_enabled(), sample.compiler().enabled());
}

}  // namespace

void write_process_families(const v1::Measures& measures, MetricWriter& writer) {
  write_rows(kStandardRows, {}, measures, writer);
  writer.start_gauge("jvmwatch_file_descriptors_by_kind", "Open file descriptors by kind, as of the last scan.")
      .add_named_counts(measures.descriptors_by_kind(), "kind");
  write_mapping_families(measures.sample().process(), writer);
  writer.start_gauge("jvmwatch_memory_mappings_by_kind", "Memory mappings by kind, as of the last scan.")
      .add_named_counts(measures.mappings_by_kind(), "kind");
  write_code_cache_families(measures.sample(), writer);
  writer.start_gauge("jvmwatch_classes_loaded", "Classes loaded now, by type of loader.")
      .add_named_counts(measures.classes_by_loader(), "loader");
  writer.start_gauge("jvmwatch_threads", "Platform threads by name, with numbers replaced by N.")
      .add_named_counts(measures.threads_by_pool(), "pool");
  writer.start_counter("jvmwatch_resource_exhausted_total", "Resource exhaustion events.")
      .add_named_counts(measures.exhaustions(), "resource");
}

}  // namespace jvmwatch
