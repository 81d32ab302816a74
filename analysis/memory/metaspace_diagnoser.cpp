#include <algorithm>
#include <format>

#include "analysis/gc/pools.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/generated_classes.h"
#include "analysis/memory/resources.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

std::optional<int64_t> get_metaspace_usage(const v1::Sample& sample) {
  const v1::MemoryPool* pool = find_pool(sample, v1::POOL_ROLE_METASPACE);
  return pool != nullptr ? std::optional(pool->usage().used()) : std::nullopt;
}

int64_t count_classes(const v1::HeapAnalysis& heap, const auto& is_selected) {
  int64_t count = 0;
  for (const v1::LoaderGroup& group : heap.loaders()) {
    count += group.class_name() != "bootstrap" && is_selected(group) ? group.classes() : 0;
  }
  return count;
}

bool is_strongly_reachable(const v1::LoaderGroup& group) { return !group.softly_reachable(); }

// Loaders that an application creates for each deployment, script or proxy.
bool is_accumulating(const v1::LoaderGroup& group, int64_t class_count) {
  const bool has_duplicates = group.loaders() >= kMinRedeployments && group.duplicate_classes() >= group.classes() / 2;
  const bool is_large = group.classes() >= kMinDominantFraction * class_count || group.classes() >= kMinLeakedClasses;
  return is_strongly_reachable(group) && is_large && (has_duplicates || group.loaders() >= kMinLeakedLoaders);
}

void add_loader_suspect(const Evidence& evidence, const v1::LoaderGroup& group, const ClassPattern& pattern,
                        v1::Report& report) {
  v1::Suspect& suspect = *report.add_suspects();
  suspect.set_class_name(group.class_name());
  suspect.set_instances(group.loaders());
  suspect.set_retained_bytes(group.retained_bytes());
  suspect.set_holder(group.holder());
  *suspect.mutable_path() = group.path();
  suspect.set_summary(std::format("{} x {} with {} classes{}", format_count(group.loaders()), group.class_name(),
                                  format_count(group.classes()),
                                  group.example_classes().empty() ? "" : ", such as " + group.example_classes(0)));
  const std::string suffix = " by " + group.class_name();
  if (pattern.label.ends_with(suffix)) return add_sampled_stacks(evidence, evidence.classes, pattern.samples, suspect);
  add_sampled_stacks(
      evidence, evidence.classes, [&](std::string_view label) { return label.ends_with(suffix); }, suspect);
}

// Adds the loader groups that define the most classes. Returns the first if it is accumulating.
const v1::LoaderGroup* add_loader_suspects(const Evidence& evidence, const ClassPattern& pattern, v1::Report& report) {
  const int64_t class_count = count_classes(evidence.get_heap(), is_strongly_reachable);
  std::vector<const v1::LoaderGroup*> groups;
  for (const v1::LoaderGroup& group : evidence.get_heap().loaders()) {
    if (group.class_name() != "bootstrap" && group.classes() != 0) groups.push_back(&group);
  }
  std::ranges::sort(groups, std::greater(), [&](const v1::LoaderGroup* group) {
    return std::tuple(is_strongly_reachable(*group), is_accumulating(*group, class_count),
                      pattern.label.ends_with(" by " + group->class_name()), group->classes());
  });
  for (const v1::LoaderGroup* group : groups) {
    const bool is_minor = !report.suspects().empty() && group->classes() < kMinSuspectFraction * class_count;
    if (report.suspects_size() == kMaxOffHeapSuspects || is_minor) break;
    add_loader_suspect(evidence, *group, pattern, report);
  }
  return !groups.empty() && is_accumulating(*groups[0], class_count) ? groups[0] : nullptr;
}

void report_metaspace_leak(const v1::LoaderGroup* loaders, bool is_confident, v1::Report& report) {
  const bool has_holder = loaders != nullptr && !loaders->holder().empty();
  report.add_advice(std::format("A higher limit only delays the failure. Define each class once and reuse it{}.",
                                has_holder ? ", or remove the old loaders from " + loaders->holder() : ""));
  set_verdict(report, v1::VERDICT_LEAK, is_confident);
}

void diagnose_running_metaspace(const Evidence& evidence, const ResourceTrend& usage, const v1::LoaderGroup* loaders,
                                const ClassPattern& pattern, v1::Report& report) {
  // A framework defines each of its proxies and pages once, and has a limited number of them.
  const bool is_unbounded =
      loaders != nullptr ? loaders->duplicate_classes() >= loaders->classes() / 2 || loaders->loaders() > kMaxPoolSize
                         : evidence.snapshot && sum_live_weight(pattern.samples) > kMaxPoolSize;
  const Growth growth = usage.classify_trend(is_unbounded);
  const bool has_cause = loaders != nullptr || !pattern.samples.empty();
  // The JVM unloads unreachable and softly reachable classes before it fails.
  const auto is_in_pattern = [&](const v1::LoaderGroup& group) {
    return is_strongly_reachable(group) && pattern.label.ends_with(" by " + group.class_name());
  };
  const bool is_retained = !evidence.snapshot || loaders != nullptr ||
                           count_classes(*evidence.snapshot, is_in_pattern) >= sum_live_weight(pattern.samples) / 2;
  if (growth.kind == Growth::Kind::kNone || !has_cause || !is_retained)
    return set_verdict(report, v1::VERDICT_HEALTHY, false);
  *report.mutable_trend() = growth.trend;
  const bool is_confirmed = evidence.snapshot || usage.has_survived_old_collections(evidence.history);
  const bool is_leak = growth.is_leak() || (is_unbounded && !growth.trend.slowing());
  is_confirmed&& is_leak ? report_metaspace_leak(loaders, false, report) : usage.report_warm_up(report);
}

void diagnose_metaspace(const Evidence& evidence, v1::Report& report) {
  const ResourceTrend usage(evidence, report.resource());
  *report.mutable_trend() = usage.trend;
  const ClassPattern pattern = find_generated_classes(evidence.classes);
  const std::string pattern_count = format_count(sum_live_weight(pattern.samples));
  const v1::LoaderGroup* loaders = add_loader_suspects(evidence, pattern, report);
  if (!pattern.samples.empty() && report.suspects().empty()) {
    v1::Suspect& suspect = *report.add_suspects();
    suspect.set_class_name(pattern.label);
    suspect.set_summary(std::format("about {} classes like {}", pattern_count, pattern.label));
    add_sampled_stacks(evidence, evidence.classes, pattern.samples, suspect);
  }
  add_failure_stack(evidence, report);

  if (report.resource() == v1::RESOURCE_METASPACE) usage.add_evidence(report, "Metaspace usage");
  const v1::Classes& classes = evidence.history.get_last_sample().classes();
  report.add_evidence(std::format("{} classes were loaded and {} unloaded.", format_count(classes.loaded()),
                                  format_count(classes.unloaded())));
  if (!pattern.samples.empty()) {
    report.add_evidence(std::format("About {} were generated alike, such as {}.", pattern_count, pattern.label));
  }
  if (!evidence.has_failed()) return diagnose_running_metaspace(evidence, usage, loaders, pattern, report);

  // A framework that fails during start-up has many loaders too, but most of its recent classes are ordinary ones.
  const bool is_dominant =
      loaders != nullptr &&
      (loaders->duplicate_classes() >= loaders->classes() / 2 ||
       loaders->classes() >= kMinDominantFraction * count_classes(evidence.get_heap(), is_strongly_reachable));
  if (!pattern.samples.empty() || is_dominant) {
    return report_metaspace_leak(loaders, loaders != nullptr && !usage.series.has_plateaued(), report);
  }
  report.add_evidence(evidence.snapshot ? "No class loader type or class name pattern is growing."
                                        : "The class loaders are unknown without a heap snapshot.");
  report.add_advice(std::format("Raise {}.", usage.limit.setting()));
  const bool has_plateaued = usage.series.has_plateaued();
  set_verdict(report, evidence.snapshot || has_plateaued ? v1::VERDICT_UNDERSIZED : v1::VERDICT_INCONCLUSIVE,
              evidence.snapshot && !evidence.classes.live_samples.empty() &&
                  evidence.history.get_mutator_duration() < kStartUpDuration && loaders == nullptr && !has_plateaued);
}

}  // namespace

extern constexpr ResourceDefinition kMetaspaceResource{
    .resource = v1::RESOURCE_METASPACE,
    .display_name = "metaspace",
    .get_usage = get_metaspace_usage,
    .diagnose = diagnose_metaspace,
    .min_unconfirmed_warning_duration = kStartUpDuration,
    .has_suspect_class_in_headline = true,
};

extern constexpr ResourceDefinition kClassSpaceResource{
    .resource = v1::RESOURCE_CLASS_METASPACE,
    .display_name = "compressed class space",
    .diagnose = diagnose_metaspace,
    .is_diagnosed_only_on_failure = true,
    .has_suspect_class_in_headline = true,
};

}  // namespace jvmwatch
