#include <cmath>
#include <format>

#include "analysis/memory/code_cache_usage.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/resources.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

std::optional<int64_t> get_code_cache_bytes(const v1::Sample& sample) {
  return sum_code_cache_usage(sample).transform([](const CodeCacheUsage& usage) { return usage.used_bytes; });
}

// A full heap of compiled methods overflows into the other one, but never into the heap for stubs.
double compute_method_heap_usage(const v1::Sample& sample) {
  double used_bytes = 0, max_bytes = 0;
  for (const v1::MemoryPool& pool : sample.pools()) {
    if (pool.role() != v1::POOL_ROLE_CODE || pool.name().contains("non-nmethods")) continue;
    used_bytes += pool.usage().used();
    max_bytes += pool.usage().max();
  }
  return max_bytes > 0 ? used_bytes / max_bytes : 0;
}

void add_code_heap_evidence(const v1::Sample& sample, v1::Report& report) {
  std::vector<std::string> heaps;
  for (const v1::MemoryPool& pool : sample.pools()) {
    if (pool.role() != v1::POOL_ROLE_CODE) continue;
    heaps.push_back(
        std::format("{} {} of {}", pool.name(), format_bytes(pool.usage().used()), format_bytes(pool.usage().max())));
  }
  if (heaps.size() > 1) report.add_evidence(std::format("By segment: {}.", join(heaps, ", ")));
}

void add_generated_class_suspect(const Evidence& evidence, v1::Report& report) {
  const LabelCount classes = find_most_common_label(evidence.classes);
  if (classes.count < kMinLeakedClasses) return;
  v1::Suspect& suspect = *report.add_suspects();
  suspect.set_class_name(classes.label);
  suspect.set_instances(std::llround(classes.count));
  suspect.set_summary(std::format("about {} classes named {}", format_count(suspect.instances()), classes.label));
  add_sampled_stacks(evidence, evidence.classes, [&](std::string_view name) { return name == classes.label; }, suspect);
  report.add_advice("Each generated class is compiled separately. Cache and reuse them, or generate fewer.");
}

void diagnose_code_cache(const Evidence& evidence, v1::Report& report) {
  const v1::Sample& sample = evidence.history.get_last_sample();
  const ResourceTrend usage(evidence, report.resource());
  *report.mutable_trend() = usage.trend;
  const bool is_disabled = sample.compiler().has_enabled() && !sample.compiler().enabled();
  const bool was_full =
      is_disabled || evidence.has_failed() || evidence.recent_failure_reports.contains(report.resource());
  if (!was_full && compute_method_heap_usage(sample) < kCriticalCodeCacheUsage) {
    usage.add_evidence(report, "Code cache usage");
    return set_verdict(report, v1::VERDICT_HEALTHY, false);
  }
  if (is_disabled) {
    report.add_evidence("The code cache filled and the JIT compiler is disabled, so new code is only interpreted.");
  } else if (was_full) {
    report.add_evidence(
        std::format("A full code cache has stopped the JIT compiler {}. It restarted after code was evicted.",
                    format_count(sample.compiler().code_cache_full_count(), "time")));
  } else {
    report.add_evidence("The code cache is nearly full. When it is full, the JVM disables the JIT compiler.");
  }
  // The pools are polled, so after a fast fill their usage is from before it.
  if (compute_method_heap_usage(sample) >= kCriticalCodeCacheUsage) {
    usage.add_evidence(report, "Code cache usage");
    add_code_heap_evidence(sample, report);
  }
  add_generated_class_suspect(evidence, report);
  if (!report.suspects().empty() && usage.is_leak_established() && get_duration(usage.trend) >= kMinCodeLeakDuration) {
    report.add_advice("A larger -XX:ReservedCodeCacheSize only delays this.");
    return set_verdict(report, v1::VERDICT_LEAK, false);
  }
  report.add_advice("Raise -XX:ReservedCodeCacheSize, leave -XX:+UseCodeCacheFlushing on, and restart the JVM.");
  // Classes that are generated without end would fill any size.
  set_verdict(report, v1::VERDICT_UNDERSIZED, was_full && report.suspects().empty());
}

}  // namespace

extern constexpr ResourceDefinition kCodeCacheResource{
    .resource = v1::RESOURCE_CODE_CACHE,
    .display_name = "code cache",
    .get_usage = get_code_cache_bytes,
    .diagnose = diagnose_code_cache,
    .needs_heap_snapshot = false,
};

}  // namespace jvmwatch
