#include "analysis/memory/report.h"

#include <format>
#include <utility>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/resource_text.h"
#include "analysis/memory/resources.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

v1::Report diagnose_resource(const Evidence& evidence, v1::Resource resource) {
  v1::Report report;
  report.set_resource(resource == v1::RESOURCE_ARRAY_SIZE ? v1::RESOURCE_HEAP : resource);
  *report.mutable_limit() = evidence.get_limit(report.resource());
  get_resource_definition(resource).diagnose(evidence, report);
  return report;
}

// Orders the verdicts, and equal ones by growth. Leaked classes, threads and buffers also use heap, so growth counts
// relative to the resource's own usage. Native memory grows with each of the others, so it comes last.
std::pair<int, double> compute_severity(const v1::Report& report) {
  if (report.verdict() == v1::VERDICT_HEALTHY) return {0, 0};
  const int rank = report.verdict() == v1::VERDICT_LEAK ? 3 : report.verdict() == v1::VERDICT_INCONCLUSIVE ? 1 : 2;
  const double scale = std::max<int64_t>(1, report.limit().has_value() && report.resource() == v1::RESOURCE_HEAP
                                                ? report.limit().value()
                                                : report.limit().used());
  const double relative_growth = report.trend().growth() / scale;
  return {rank, report.resource() == v1::RESOURCE_NATIVE ? std::min(relative_growth, kUnboundedLeakFraction)
                                                         : relative_growth};
}

v1::Report diagnose_all_resources(const Evidence& evidence) {
  const auto definitions = get_resource_definitions();
  v1::Report most_severe = diagnose_resource(evidence, definitions.front()->resource);
  for (const ResourceDefinition* definition : definitions.subspan(1)) {
    if (definition->is_diagnosed_only_on_failure) continue;
    v1::Report report = diagnose_resource(evidence, definition->resource);
    if (compute_severity(report) > compute_severity(most_severe)) std::swap(report, most_severe);
    if (report.verdict() != v1::VERDICT_LEAK) continue;
    most_severe.add_notes(
        std::format("The usage of {} is also growing.", get_resource_definition(report.resource()).display_name));
  }
  return most_severe;
}

// A JVM that has just failed is not healthy, although it may have released the memory since. Unless the current state
// explains more, the diagnosis of that failure stands.
void add_recent_failures(const Evidence& evidence, v1::Report& report) {
  const std::vector<v1::RelatedFailure> failures = evidence.history.list_recent_failures();
  if (failures.empty()) return;
  if (report.verdict() == v1::VERDICT_HEALTHY || report.verdict() == v1::VERDICT_INCONCLUSIVE) {
    const v1::Resource resource = evidence.last_failure_report
                                      ? evidence.last_failure_report->resource()
                                      : get_resource_definition(failures.back().resource()).resource;
    report = evidence.last_failure_report.value_or(v1::Report());
    report.set_resource(resource);
    *report.mutable_limit() = evidence.get_limit(resource);
    set_verdict(report, evidence.last_failure_report ? report.verdict() : v1::VERDICT_INCONCLUSIVE, false);
    if (evidence.last_failure_report) report.add_evidence("That is the diagnosis at the time of the failure.");
  }
  int64_t count = 0;
  for (const v1::RelatedFailure& failure : failures) {
    count += failure.count();
    *report.add_related_failures() = failure;
  }
  report.add_evidence(std::format("The JVM has had {} recently.", format_count(count, "resource failure")));
}

v1::Report diagnose_incident(const Evidence& evidence) {
  if (evidence.has_failed() || evidence.base_report.trigger() == v1::TRIGGER_EARLY_WARNING) {
    return diagnose_resource(evidence, evidence.base_report.resource());
  }
  v1::Report report = diagnose_all_resources(evidence);
  add_recent_failures(evidence, report);
  return report;
}

std::string format_headline(const v1::Report& report) {
  const ResourceDefinition& definition = get_resource_definition(report.resource());
  const v1::Limit& limit = report.limit();
  std::string subject(definition.display_name);
  if (limit.has_value()) {
    subject += std::format(" (limit {}, {})", format_amount(report.resource(), limit.value()), limit.setting());
  } else if (report.trigger() == v1::TRIGGER_EXHAUSTION && !limit.setting().empty()) {
    // If threads reach a memory limit, the setting includes its size.
    subject += std::format(" ({})", limit.setting());
  }
  if (definition.has_suspect_class_in_headline && !report.suspects().empty()) {
    subject += ", mostly for " + report.suspects(0).class_name();
  }
  switch (report.trigger()) {
    case v1::TRIGGER_EXHAUSTION:
      return "out of " + subject;
    case v1::TRIGGER_THRASHING:
      return "GC is thrashing in a full " + subject;
    case v1::TRIGGER_EARLY_WARNING:
      return "early warning on " + subject;
    default:
      return "state of " + subject;
  }
}

template <typename T>
void truncate_list(google::protobuf::RepeatedPtrField<T>& items, int max_count) {
  if (items.size() > max_count) items.DeleteSubrange(max_count, items.size() - max_count);
}

void truncate_report(v1::Report& report) {
  if (report.has_heap()) {
    v1::HeapAnalysis& heap = *report.mutable_heap();
    heap.clear_sample_groups();
    heap.clear_ungrouped_samples();
    truncate_list(*heap.mutable_classes(), 50);
    truncate_list(*heap.mutable_other_holders(), 24);
    truncate_list(*heap.mutable_loaders(), 10);
    truncate_list(*heap.mutable_duplicate_classes(), 10);
    truncate_list(*heap.mutable_direct_buffers(), 10);
  }
  truncate_list(*report.mutable_threads(), 20);
  const auto is_too_large = [&] { return report.ByteSizeLong() > kMaxReportBytes; };
  while (is_too_large() && !report.allocation_sites().empty()) {
    truncate_list(*report.mutable_allocation_sites(), report.allocation_sites_size() / 2);
  }
  if (is_too_large()) report.clear_heap();
  if (is_too_large()) report.clear_threads();
  if (is_too_large()) truncate_list(*report.mutable_suspects(), 1);
}

// Without a snapshot, returns all live samples.
std::vector<WeightedSample> find_reachable_samples(const Evidence& evidence) {
  if (!evidence.snapshot) return evidence.objects.live_samples;
  std::vector<WeightedSample> samples;
  for (const v1::SampleGroup& group : evidence.snapshot->sample_groups()) {
    for (const uint32_t index : group.samples()) samples.push_back(evidence.objects.live_samples.at(index));
  }
  for (const uint32_t index : evidence.snapshot->ungrouped_samples())
    samples.push_back(evidence.objects.live_samples.at(index));
  return samples;
}

}  // namespace

v1::Report make_report(const Evidence& evidence) {
  v1::Report report = evidence.base_report;
  report.MergeFrom(diagnose_incident(evidence));
  report.set_format_version(kReportFormatVersion);
  report.set_uptime_nanos(to_nanos(evidence.history.get_uptime()));
  report.set_headline(format_headline(report));
  const size_t max_site_count = report.trigger() == v1::TRIGGER_PERIODIC ? 10 : 40;
  for (v1::AllocationSite& site : find_top_sites(evidence.objects, find_reachable_samples(evidence), max_site_count)) {
    *report.add_allocation_sites() = std::move(site);
  }
  if (evidence.snapshot) {
    *report.mutable_heap() = *evidence.snapshot;
    report.mutable_notes()->MergeFrom(evidence.snapshot->notes());
  }
  truncate_report(report);
  return report;
}

void record_exit_kind(v1::Report& report, v1::Ending exit_kind) {
  report.set_ending(exit_kind);
  if (exit_kind != v1::ENDING_UNCLEAN || report.trigger() == v1::TRIGGER_EXHAUSTION) return;
  report.set_headline("the JVM ended uncleanly; last known " + report.headline());
  report.add_notes(
      std::format("The JVM was killed or crashed; the run directory does not record which, or the signal's sender. "
                  "This is its state at an uptime of {}.",
                  format_duration(from_nanos(report.uptime_nanos()))));
}

}  // namespace jvmwatch
