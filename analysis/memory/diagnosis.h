#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "analysis/memory/evidence.h"
#include "analysis/memory/growth.h"

// The building blocks that the *_diagnoser.cpp files share.
namespace jvmwatch {

constexpr int kMaxOffHeapSuspects = 3;
constexpr size_t kMaxStacksPerSuspect = 3;

void set_verdict(v1::Report& report, v1::Verdict verdict, bool is_confident);

// INCONCLUSIVE, with the reason and the advice. `trend` is the growth that may still level off.
void set_warm_up_verdict(v1::Report& report, const v1::Trend& trend);

// A resource's series and its trend. The series ends with the resource's current usage, if that is known.
struct ResourceTrend {
  ResourceTrend(const History& history, v1::Resource diagnosed_resource, const v1::Limit& resource_limit);
  ResourceTrend(const Evidence& evidence, v1::Resource diagnosed_resource)
      : ResourceTrend(evidence.history, diagnosed_resource, evidence.get_limit(diagnosed_resource)) {}

  bool is_sustained() const { return get_duration(trend) >= kMinTrendDuration; }

  // For a running JVM. `is_unbounded` says that the structure that grows has no bound of its own.
  Growth classify_trend(bool is_unbounded = false) const;
  bool is_leak_established() const { return classify_trend().is_leak(); }

  // Sets the verdict for growth that may still level off.
  void report_warm_up(v1::Report& report) const { set_warm_up_verdict(report, trend); }

  // Unreachable classes and buffers also accumulate, until an old collection frees them.
  bool has_survived_old_collections(const History& history) const;

  // Adds a sentence about `subject`, which starts with a capital letter, to the evidence of `report`.
  void add_evidence(v1::Report& report, std::string_view subject) const;

  v1::Resource resource;
  const v1::Limit& limit;
  Series series;
  v1::Trend trend;
};

// The class name or thread name pattern with the most live weight in a SampleSet.
struct LabelCount {
  std::string label;
  double count = 0;
};

LabelCount find_most_common_label(const SampleSet& sample_set);

// Adds the top stacks of the live samples whose label satisfies `is_selected`. `sample_set` is a member of `evidence`.
void add_sampled_stacks(const Evidence& evidence, const SampleSet& sample_set,
                        const std::function<bool(std::string_view label)>& is_selected, v1::Suspect& suspect);

void add_sampled_stacks(const Evidence& evidence, const SampleSet& sample_set, SampleSpan samples,
                        v1::Suspect& suspect);

// Gives the first suspect the failure's stack if it has no sampled one.
void add_failure_stack(const Evidence& evidence, v1::Report& report);

// Adds the heap usage to the evidence of `report` unless it is above kWarningOccupancy.
void add_heap_headroom_evidence(const Evidence& evidence, v1::Report& report);

}  // namespace jvmwatch
