#include "analysis/memory/diagnosis.h"
#include "analysis/memory/handle_diagnosis.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

std::optional<int64_t> get_mapping_count(const v1::Sample& sample) {
  return sample.process().has_mappings() ? std::optional(sample.process().mappings()) : std::nullopt;
}

std::string_view get_mapping_leak_advice(std::string_view kind) {
  if (kind == "anonymous") return "Look for native code that calls mmap, or malloc for large blocks, and never frees.";
  return "A MappedByteBuffer stays mapped until it is collected, even after its channel is closed. Drop the "
         "references, "
         "reuse one mapping, or map through an Arena and close it.";
}

constexpr HandleRules kMappingRules{
    .subject = "Memory mapping usage",
    .min_growth = kMinMappingGrowth,
    .limit_advice = "Raise vm.max_map_count on the host, or keep fewer files mapped at once.",
    .get_leak_advice = get_mapping_leak_advice,
};

void diagnose_mappings(const Evidence& evidence, v1::Report& report) {
  constexpr int64_t kMappingsPerThread = 2;  // Its stack and the guard pages
  const int64_t stack_mapping_count = kMappingsPerThread * evidence.history.get_last_sample().threads().live();
  const bool is_mostly_stacks = stack_mapping_count > evidence.get_limit(report.resource()).used() / 2;
  if (is_mostly_stacks && !evidence.has_failed() && !evidence.recent_failure_reports.contains(report.resource())) {
    return set_verdict(report, v1::VERDICT_HEALTHY, false);  // The diagnosis of threads covers this limit
  }
  diagnose_handles(evidence, kMappingRules, report);
  if (is_mostly_stacks) report.add_evidence("Most of the mappings are thread stacks.");
}

}  // namespace

extern constexpr ResourceDefinition kMappingResource{
    .resource = v1::RESOURCE_MEMORY_MAPPINGS,
    .display_name = "memory mappings",
    .count_unit = "mapping",
    .get_usage = get_mapping_count,
    .diagnose = diagnose_mappings,
    .needs_heap_snapshot = false,
};

}  // namespace jvmwatch
