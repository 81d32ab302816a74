#include <algorithm>
#include <format>
#include <ranges>

#include "analysis/jvm/java_names.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/resources.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

std::optional<int64_t> get_thread_count(const v1::Sample& sample) {
  return sample.threads().has_live() ? std::optional(sample.threads().live()) : std::nullopt;
}

// Selects the pool that started the most threads during `trend` and, among equals, the largest. The sizes are from the
// thread list, or from the sampled thread starts if there is none.
LabelCount find_suspect_pool(const Evidence& evidence, const v1::Trend& trend) {
  const SampleSet& starts = evidence.threads;
  std::map<std::string, std::pair<double, double>> growth_and_size_by_pool;
  for (const v1::ThreadFamily& group : evidence.base_report.threads()) {
    growth_and_size_by_pool[normalize_name(group.name())].second += group.threads();
  }
  const bool has_thread_list = !growth_and_size_by_pool.empty();
  for (const WeightedSample& sample : starts.live_samples) {
    const std::string& label = starts.sites[sample.site_index].class_name();
    if (has_thread_list && !growth_and_size_by_pool.contains(label)) continue;
    auto& [growth, size] = growth_and_size_by_pool[label];
    if (!has_thread_list) size += sample.weight;
    if (is_growing(trend) && starts.end_time - sample.allocation_time < get_duration(trend)) growth += sample.weight;
  }
  if (growth_and_size_by_pool.empty()) return {};
  // A terminated thread remains a live sample until it is collected.
  const auto& [label, counts] = *std::ranges::max_element(growth_and_size_by_pool, {}, [](const auto& entry) {
    return std::pair(std::min(entry.second.first, entry.second.second), entry.second.second);
  });
  return {label, counts.second};
}

void add_pool_suspect(const Evidence& evidence, const LabelCount& pool, v1::Report& report) {
  v1::Suspect& suspect = *report.add_suspects();
  suspect.set_class_name("java.lang.Thread");
  suspect.set_instances(pool.count);
  suspect.set_holder(pool.label);
  suspect.set_summary(std::format("{} named {}", format_count(pool.count, "thread"), pool.label));
  v1::PathStep& step = *suspect.add_path();
  step.set_kind(v1::PathStep::THREAD);
  step.set_name(pool.label);
  step.set_class_name(suspect.class_name());
  step.set_instances(suspect.instances());
  for (const v1::ThreadFamily& group : evidence.base_report.threads()) {
    if (normalize_name(group.name()) == pool.label && suspect.consumers_size() < 2) *suspect.add_consumers() = group;
  }
  add_sampled_stacks(evidence, evidence.threads, [&](std::string_view name) { return name == pool.label; }, suspect);
}

// What the threads of one name pattern have in common.
struct PoolShape {
  PoolShape(const Evidence& evidence, const LabelCount& pool, const v1::Suspect& suspect) {
    int64_t pool_count = 0, idle_count = 0;
    for (const v1::ThreadFamily& group : evidence.base_report.threads()) {
      if (normalize_name(group.name()) != pool.label) continue;
      pool_count = std::max(pool_count, group.pools());
      const bool is_waiting_for_task = std::ranges::contains(group.frames(), "getTask", &v1::StackFrame::method);
      idle_count += is_waiting_for_task ? group.threads() : 0;
    }
    // An object that starts a thread in its constructor, such as a Timer, is a pool of its own.
    constexpr size_t kConstructorDepth = 5;
    const bool is_started_by_constructor =
        !suspect.allocation_stacks().empty() &&
        std::ranges::contains(suspect.allocation_stacks(0).frames() | std::views::take(kConstructorDepth), "<init>",
                              &v1::StackFrame::method);
    has_many_pools = pool_count >= kMinLeakedPools;
    is_unbounded = has_many_pools || is_started_by_constructor || pool.count > kMaxPoolSize;
    is_idle = pool_count > 0 && idle_count > pool.count / 2;
  }

  bool has_many_pools, is_unbounded, is_idle;
};

void report_thread_leak(const PoolShape& shape, bool is_confident, v1::Report& report) {
  if (shape.has_many_pools) report.add_evidence("The threads belong to many separate pools.");
  report.add_advice(
      shape.is_unbounded
          ? "A higher limit only delays the failure. Share one pool or client, and shut down each one that is created."
          : "A higher limit only delays the failure. Bound the number of these threads, and find out why they do not "
            "finish.");
  set_verdict(report, v1::VERDICT_LEAK, is_confident);
}

void diagnose_threads(const Evidence& evidence, v1::Report& report) {
  const ResourceTrend usage(evidence, report.resource());
  *report.mutable_trend() = usage.trend;
  const LabelCount pool = find_suspect_pool(evidence, usage.trend);
  if (pool.count > 0) add_pool_suspect(evidence, pool, report);
  const PoolShape shape(evidence, pool, pool.count > 0 ? report.suspects(0) : v1::Suspect::default_instance());
  add_failure_stack(evidence, report);
  usage.add_evidence(report, "Thread usage");
  add_heap_headroom_evidence(evidence, report);

  if (!evidence.has_failed()) {
    const Growth growth = usage.classify_trend(shape.is_unbounded);
    if (growth.kind == Growth::Kind::kNone) return set_verdict(report, v1::VERDICT_HEALTHY, false);
    *report.mutable_trend() = growth.trend;
    const bool is_leak = growth.is_leak() || (shape.is_unbounded && !growth.trend.slowing() &&
                                              growth.trend.growth() >= 2 * kMinGrowthCount);
    return is_leak ? report_thread_leak(shape, false, report) : usage.report_warm_up(report);
  }
  const bool is_pool_small =
      pool.count < std::max(kMinGrowthCount / 2, kMinDominantFraction * usage.series.get_last_value());
  if (!shape.has_many_pools &&
      (usage.series.has_plateaued() || is_pool_small || (shape.is_idle && !shape.is_unbounded))) {
    report.add_advice(std::format("No pool is being created repeatedly. Raise {}, or reduce the pool sizes.",
                                  usage.limit.setting().empty() ? "the system limit" : usage.limit.setting()));
    return set_verdict(report, v1::VERDICT_UNDERSIZED, false);
  }
  report_thread_leak(
      shape, (shape.has_many_pools && shape.is_idle && !is_pool_small) || get_duration(usage.trend) >= kExpiryDuration,
      report);
}

}  // namespace

extern constexpr ResourceDefinition kThreadResource{
    .resource = v1::RESOURCE_THREADS,
    .display_name = "native threads",
    .count_unit = "thread",
    .get_usage = get_thread_count,
    .diagnose = diagnose_threads,
    .needs_heap_snapshot = false,
};

}  // namespace jvmwatch
