#include <algorithm>
#include <format>
#include <optional>
#include <string>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/native_growth.h"
#include "analysis/memory/native_suspects.h"
#include "analysis/memory/resource_text.h"
#include "analysis/memory/resources.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

// Wrappers of native memory are small, and stay in the JDK's cleanup lists until a collection finds them.
void add_wrapper_suspects(const Evidence& evidence, v1::Report& report) {
  for (const v1::HeapClass& type : evidence.get_heap().classes()) {
    const bool is_wrapper =
        type.name().ends_with("ZStreamRef") || type.name().ends_with("Cleaner") || type.name().ends_with("Finalizer");
    if (!is_wrapper || type.instances() < kMinPendingCleanups || report.suspects_size() == kMaxOffHeapSuspects)
      continue;
    v1::Suspect& suspect = *report.add_suspects();
    suspect.set_class_name(type.name());
    suspect.set_instances(type.instances());
    suspect.set_summary(std::format("{} x {} pending cleanup", format_count(type.instances()), type.name()));
  }
}

void add_call_site_suspects(const Evidence& evidence, const NativeSuspects& call_sites, v1::Report& report) {
  if (call_sites.suspects.empty()) return;
  report.mutable_suspects()->Add(call_sites.suspects.begin(), call_sites.suspects.end());
  report.add_notes(std::format("The suspects' sizes are what was allocated in the last {}, whether resident or not.",
                               format_duration(evidence.native_allocations->get_duration())));
}

void add_suspects_and_advice(const Evidence& evidence, const NativeSuspects& call_sites, v1::Report& report) {
  add_call_site_suspects(evidence, call_sites, report);
  add_wrapper_suspects(evidence, report);
  report.add_advice(
      "Look for native resources that are not closed: JNI objects need close(), Inflater and Deflater end(), and "
      "pooled buffers release().");
  const auto& allocations = evidence.native_allocations;
  if (!allocations) {
    report.add_advice("For the call sites, set native=on. `jvmwatch attach PID native=on` does so in a running JVM.");
  } else if (call_sites.suspects.empty()) {
    report.add_notes(std::format("No call site is significant after {} of native sampling.",
                                 format_duration(allocations->get_duration())));
  }
}

// RocksDB's block cache and memtables have a configured capacity, and can take hours to fill.
bool is_in_rocksdb_cache(const v1::Suspect& suspect) {
  return std::ranges::any_of(suspect.allocation_stacks(0).native_frames(), [](const v1::NativeFrame& frame) {
    const std::string& name = frame.function();
    return name.contains("rocksdb") &&
           (name.contains("BlockFetcher") || name.contains("LoadToCache") || name.contains("MemTable"));
  });
}

double sum_sampled_native_bytes(const Evidence& evidence) {
  return evidence.native_allocations ? sum_live_weight(evidence.native_allocations->samples.live_samples) : 0;
}

void report_native_growth(const Evidence& evidence, const Growth& growth, v1::Report& report) {
  const v1::Trend& trend = growth.trend;
  report.add_evidence(std::format("Memory in use outside the JVM's pools grew {}, more than the JVM itself needs.",
                                  format_growth(v1::RESOURCE_NATIVE, trend)));
  const NativeSuspects call_sites = find_native_suspects(evidence, growth);
  const bool is_cache_filling =
      !growth.is_leak() && call_sites.has_growing_suspect && is_in_rocksdb_cache(call_sites.suspects[0]);
  if ((trend.slowing() || is_cache_filling) && !evidence.has_failed()) {
    if (is_cache_filling) {
      report.add_evidence(
          "Suspect 1 is in RocksDB's caches, which are bounded unless iterators or databases stay open.");
    }
    add_call_site_suspects(evidence, call_sites, report);
    return set_warm_up_verdict(report, trend);
  }
  const Duration sampled_duration =
      evidence.native_allocations ? std::min(evidence.native_allocations->get_duration(), get_duration(trend)) : 0s;
  // A site without a steady trend counts only with the second half of the period.
  const double expected_bytes = trend.growth_per_second() * to_seconds(sampled_duration) / 2;
  const bool is_explained = call_sites.growth_bytes >= kMinExplainedFraction * expected_bytes;
  const bool is_contradicted =
      !is_explained && sampled_duration >= kSustainedDuration && expected_bytes >= kMinSampledNativeGrowthBytes;
  // glibc's figures exclude what it retains, so there growth without any samples is from calls that are not
  // intercepted.
  if (is_contradicted && evidence.base_report.account().has_malloc_in_use_bytes() &&
      sum_sampled_native_bytes(evidence) < expected_bytes) {
    report.add_evidence(
        "The samples do not show this growth. It may be from a foreign function call to malloc, as Netty makes if "
        "native access is enabled.");
  } else if (is_contradicted && !growth.is_leak()) {
    report.add_evidence(
        "The sampled allocations are not growing: a cache has filled, earlier allocations are becoming resident, or an "
        "allocator retains freed memory.");
    report.add_advice("Nothing yet. If the growth continues under jemalloc or tcmalloc, check their release settings.");
    add_call_site_suspects(evidence, call_sites, report);
    return set_verdict(report, v1::VERDICT_INCONCLUSIVE, false);
  }
  add_suspects_and_advice(evidence, is_explained && call_sites.has_growing_suspect ? call_sites : NativeSuspects(),
                          report);
  report.add_notes("A native cache that has not reached its maximum size looks the same.");
  set_verdict(report, v1::VERDICT_LEAK, false);
}

void diagnose_native_memory(const Evidence& evidence, v1::Report& report) {
  const v1::MemoryAccount& breakdown = evidence.base_report.account();
  const Growth growth = classify_native_growth(evidence.history, breakdown, evidence.get_limit(v1::RESOURCE_NATIVE));
  *report.mutable_trend() = growth.trend;
  if (growth.kind != Growth::Kind::kNone) {
    report_native_growth(evidence, growth, report);
    return add_heap_headroom_evidence(evidence, report);
  }
  const int64_t retained_bytes = breakdown.malloc_retained_bytes(), in_use_bytes = breakdown.malloc_in_use_bytes();
  // The breakdown has no figure for anonymous mappings, nor for another allocator than glibc's.

  const double sampled_resident_bytes =
      std::min<double>(sum_sampled_native_bytes(evidence), in_use_bytes + breakdown.unexplained_bytes());
  const double min_significant_bytes =
      std::max(2 * estimate_jvm_malloc_bytes(evidence.history, breakdown, Duration::max()),
               kMinDominantFraction * breakdown.resident_bytes());
  const auto& findings = evidence.base_report.findings();
  const auto over_limit_finding = std::ranges::find(findings, "memory_over_limit", &v1::Finding::id);

  if (retained_bytes >= min_significant_bytes && retained_bytes > in_use_bytes) {
    report.add_evidence(std::format("Allocator retention: malloc retains {} of freed memory, and has {} in use.",
                                    format_bytes(retained_bytes), format_bytes(in_use_bytes)));
    report.add_advice(
        "Set -XX:TrimNativeHeapInterval=5000 (JDK 17.0.9 and later) or MALLOC_ARENA_MAX=2, or use jemalloc.");
    set_verdict(report, v1::VERDICT_ALLOCATOR_RETENTION, true);
  } else if (over_limit_finding != findings.end()) {
    report.add_evidence(over_limit_finding->evidence());
    report.add_advice(over_limit_finding->advice());
    add_call_site_suspects(evidence, find_native_suspects(evidence, growth), report);
    set_verdict(report, v1::VERDICT_UNDERSIZED, true);
  } else if (std::max<double>(in_use_bytes, sampled_resident_bytes) >= min_significant_bytes || evidence.has_failed()) {
    report.add_evidence(std::format(
        "Native memory is not growing steadily{}: an intermittent leak, or a native cache.",
        breakdown.has_malloc_in_use_bytes() ? ", and malloc has " + format_bytes(in_use_bytes) + " in use" : ""));
    add_suspects_and_advice(evidence, find_native_suspects(evidence, growth), report);
    set_verdict(report, v1::VERDICT_INCONCLUSIVE, false);
  } else {
    return set_verdict(report, v1::VERDICT_HEALTHY, false);
  }
  add_heap_headroom_evidence(evidence, report);
}

}  // namespace

extern constexpr ResourceDefinition kNativeMemoryResource{
    .resource = v1::RESOURCE_NATIVE,
    .display_name = "native memory",
    .get_limited_usage =
        [](const v1::Sample& sample) { return std::optional<int64_t>(sample.process().resident_bytes()); },
    .diagnose = diagnose_native_memory,
    .min_unconfirmed_warning_duration = kStartUpDuration,
    .needs_heap_snapshot = false,
};

}  // namespace jvmwatch
