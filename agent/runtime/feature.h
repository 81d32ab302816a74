#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace jvmwatch {

// A part of the agent that can fail without affecting the others.
enum class Feature {
  kAgent,
  kAllocationSampling,
  kAuth,
  kBufferPools,
  kClassEvents,
  kClassOrigins,
  kControl,
  kCounts,
  kDisk,
  kEvents,
  kExhaustionEvents,
  kExit,
  kFatalErrors,
  kFlagReview,
  kGcEvents,
  kHandleOrigins,
  kHandles,
  kHeapDumpRemoval,
  kHeapDumps,
  kHeapPools,
  kHttp,
  kLibraryErrors,
  kLog,
  kMbeans,
  kMemoryBreakdown,
  kMemoryPools,
  kNativeSampling,
  kOtlp,
  kPerfCounters,
  kPoll,
  kRecording,
  kReports,
  kReview,
  kSnapshot,
  kStackOverflows,
  kTerminationLog,
  kThreadEvents,
  kThreadOrigins,
  kThreadStates,
  kTls,
  kTriage,
};

// The names are the `feature` label values of jvmwatch_feature_disabled, so they must not change.
inline constexpr auto kFeatureNames = std::to_array<std::pair<Feature, std::string_view>>({
    {Feature::kAgent, "agent"},
    {Feature::kAllocationSampling, "allocation_sampling"},
    {Feature::kAuth, "auth"},
    {Feature::kBufferPools, "buffer_pools"},
    {Feature::kClassEvents, "class_events"},
    {Feature::kClassOrigins, "class_origins"},
    {Feature::kControl, "ctl"},
    {Feature::kCounts, "counts"},
    {Feature::kDisk, "disk"},
    {Feature::kEvents, "events"},
    {Feature::kExhaustionEvents, "exhaustion_events"},
    {Feature::kExit, "exit"},
    {Feature::kFatalErrors, "fatal_errors"},
    {Feature::kFlagReview, "flag_review"},
    {Feature::kGcEvents, "gc_events"},
    {Feature::kHandleOrigins, "handle_origins"},
    {Feature::kHandles, "handles"},
    {Feature::kHeapDumpRemoval, "heap dump removal"},
    {Feature::kHeapDumps, "heap dumps"},
    {Feature::kHeapPools, "heap_pools"},
    {Feature::kHttp, "http"},
    {Feature::kLibraryErrors, "library_errors"},
    {Feature::kLog, "log"},
    {Feature::kMbeans, "mbeans"},
    {Feature::kMemoryBreakdown, "memory_account"},
    {Feature::kMemoryPools, "memory_pools"},
    {Feature::kNativeSampling, "native_sampling"},
    {Feature::kOtlp, "otlp"},
    {Feature::kPerfCounters, "perf_counters"},
    {Feature::kPoll, "poll"},
    {Feature::kRecording, "recording"},
    {Feature::kReports, "reports"},
    {Feature::kReview, "review"},
    {Feature::kSnapshot, "snapshot"},
    {Feature::kStackOverflows, "stack_overflows"},
    {Feature::kTerminationLog, "termination_log"},
    {Feature::kThreadEvents, "thread_events"},
    {Feature::kThreadOrigins, "thread_origins"},
    {Feature::kThreadStates, "thread_states"},
    {Feature::kTls, "tls"},
    {Feature::kTriage, "triage"},
});

static_assert(std::ranges::is_sorted(kFeatureNames) &&
                  std::to_underlying(kFeatureNames.back().first) + 1U == kFeatureNames.size(),
              "kFeatureNames must list every Feature, in enum order");

constexpr std::string_view get_feature_name(Feature feature) {
  return kFeatureNames.at(std::to_underlying(feature)).second;
}

// What run_feature() does with a feature after its work has thrown.
enum class FailurePolicy {
  // Runs every call. The feature stays disabled until its owner calls mark_recovered(): its calls are unrelated steps.
  kRecord,
  // Runs every call, because a skipped one would lose a report or events. A success after the backoff recovers it.
  kRetry,
  // Skips calls during the backoff. A success after the backoff recovers it.
  kSuspend,
};

constexpr FailurePolicy get_failure_policy(Feature feature) {
  using enum Feature;
  switch (feature) {
    case kAllocationSampling:
    case kClassEvents:
    case kClassOrigins:
    case kHandleOrigins:
    case kMemoryBreakdown:
    case kNativeSampling:
    case kThreadEvents:
    case kThreadOrigins:
    case kTriage:
      return FailurePolicy::kSuspend;
    case kEvents:
    case kExhaustionEvents:
    case kLibraryErrors:
    case kReports:
      return FailurePolicy::kRetry;
    default:
      return FailurePolicy::kRecord;
  }
}

}  // namespace jvmwatch
