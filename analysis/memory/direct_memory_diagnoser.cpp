#include <algorithm>
#include <format>

#include "analysis/gc/pools.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/operations.h"
#include "analysis/memory/resources.h"
#include "analysis/memory/suspect_paths.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

constexpr char kBufferClass[] = "java.nio.DirectByteBuffer";

std::optional<int64_t> get_direct_memory_usage(const v1::Sample& sample) {
  const v1::BufferPool* pool = find_direct_buffers(sample);
  return pool != nullptr ? std::optional(pool->capacity_bytes()) : std::nullopt;
}

// Adds at least one suspect after a failure.
void add_buffer_suspects(const Evidence& evidence, v1::Report& report) {
  for (const v1::DirectBufferGroup& group : evidence.get_heap().direct_buffers()) {
    if (report.suspects_size() == kMaxOffHeapSuspects) break;
    v1::Suspect& suspect = *report.add_suspects();
    suspect.set_class_name(kBufferClass);
    suspect.set_instances(group.buffers());
    suspect.set_off_heap_bytes(group.off_heap_bytes());
    suspect.set_holder(group.holder());
    *suspect.mutable_path() = group.path();
    suspect.set_summary(
        std::format("{} in {}", format_bytes(group.off_heap_bytes()), format_count(group.buffers(), "direct buffer")));
  }
  if (report.suspects().empty() && evidence.has_failed()) {
    report.add_suspects()->set_summary("direct buffers whose holder is unknown");
  }
  add_failure_stack(evidence, report);
  if (!report.suspects().empty() && !evidence.has_failed()) {
    const auto is_buffer = [](std::string_view class_name) { return class_name.starts_with(kBufferClass); };
    add_sampled_stacks(evidence, evidence.objects, is_buffer, *report.mutable_suspects(0));
  }
}

void report_direct_memory_leak(v1::Report& report, bool is_confident) {
  report.add_advice(
      "A higher limit only delays the failure. Remove the references to the buffers, or release them to their pool.");
  set_verdict(report, v1::VERDICT_LEAK, is_confident);
}

bool is_held_by_application(const v1::Report& report) {
  if (report.suspects().empty()) return false;
  const auto is_field = [](const v1::PathStep& step) {
    return step.kind() == v1::PathStep::FIELD || step.kind() == v1::PathStep::STATIC_FIELD;
  };
  const auto fields = std::ranges::find_last_if(report.suspects(0).path(), is_field);
  return !fields.empty() && fields.front().application();
}

void diagnose_running_direct_memory(const Evidence& evidence, const ResourceTrend& usage, v1::Report& report) {
  const bool is_retained = evidence.snapshot
                               ? !report.suspects().empty() &&
                                     report.suspects(0).off_heap_bytes() >= kMinDominantFraction * usage.trend.growth()
                               : usage.has_survived_old_collections(evidence.history);
  // A library's buffer pool fills until it meets the demand.
  const Growth growth = usage.classify_trend(is_held_by_application(report));
  if (growth.kind == Growth::Kind::kNone) return set_verdict(report, v1::VERDICT_HEALTHY, false);
  if (!is_retained) {
    const bool awaits_snapshot = !evidence.snapshot && evidence.base_report.trigger() == v1::TRIGGER_EARLY_WARNING;
    return set_verdict(report, awaits_snapshot ? v1::VERDICT_INCONCLUSIVE : v1::VERDICT_HEALTHY, false);
  }
  *report.mutable_trend() = growth.trend;
  growth.is_leak() ? report_direct_memory_leak(report, false) : usage.report_warm_up(report);
}

void diagnose_direct_memory(const Evidence& evidence, v1::Report& report) {
  const ResourceTrend usage(evidence, report.resource());
  *report.mutable_trend() = usage.trend;
  add_buffer_suspects(evidence, report);
  usage.add_evidence(report, "Direct memory usage");
  if (!evidence.has_failed()) return diagnose_running_direct_memory(evidence, usage, report);

  if (usage.limit.has_used() && usage.limit.used() < kMaxGrowthBeforeOversizedRequest * usage.limit.value()) {
    report.add_evidence("One allocation did not fit, although most of the limit was free.");
    report.add_advice("Check the size that this code requests, and how it is computed.");
    return set_verdict(report, v1::VERDICT_OVERSIZED_REQUEST, true);
  }
  if (has_path_name(report.suspects(0), "Util$BufferCache")) {
    report.add_advice(
        "Each thread caches a buffer as large as its largest I/O. Set -Djdk.nio.maxCachedBufferSize=262144.");
    return set_verdict(report, v1::VERDICT_UNDERSIZED, true);
  }
  // The JDK's series excludes the memory that a library counts itself.
  const bool is_jdk_limit = usage.limit.setting().starts_with("-XX");
  if (is_jdk_limit && usage.series.has_plateaued()) {
    report.add_advice(std::format("Raise {}, or retain fewer buffers.", usage.limit.setting()));
    return set_verdict(report, v1::VERDICT_UNDERSIZED, false);
  }
  if (is_operation(evidence, report.suspects(0), v1::HeapHolder::default_instance(), get_duration(usage.trend))) {
    report.add_advice("One call holds these buffers. Reuse them, or process the data in batches.");
    return set_verdict(report, v1::VERDICT_SPIKE, false);
  }
  report_direct_memory_leak(report, usage.is_sustained() && (is_held_by_application(report) ||
                                                             get_duration(usage.trend) >= kStartUpDuration));
}

}  // namespace

extern constexpr ResourceDefinition kDirectMemoryResource{
    .resource = v1::RESOURCE_DIRECT_MEMORY,
    .display_name = "direct buffer memory",
    .get_usage = get_direct_memory_usage,
    .diagnose = diagnose_direct_memory,
    .min_unconfirmed_warning_duration = kStartUpDuration,
};

}  // namespace jvmwatch
