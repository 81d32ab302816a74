#include "analysis/memory/heap_verdict.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/operations.h"
#include "analysis/memory/resource_text.h"
#include "analysis/memory/resources.h"
#include "analysis/memory/suspect_paths.h"

namespace jvmwatch {
namespace {

void diagnose_heap(const Evidence& evidence, v1::Report& report) {
  evidence.has_failed() ? diagnose_failed_heap(evidence, report) : diagnose_running_heap(evidence, report);
}

}  // namespace

extern constexpr ResourceDefinition kHeapResource{
    .resource = v1::RESOURCE_HEAP,
    .display_name = "Java heap",
    .diagnose = diagnose_heap,
    .min_unconfirmed_warning_duration = kStartUpDuration,
};

HeapVerdict::HeapVerdict(const Evidence& evidence, v1::Report& report)
    : evidence_(evidence),
      report_(report),
      limit_bytes_(evidence.get_limit(v1::RESOURCE_HEAP).value()),
      used_bytes_(evidence.get_limit(v1::RESOURCE_HEAP).used()),
      run_duration_(evidence.history.get_mutator_duration()),
      live_set_(compute_live_set_series(evidence)),
      live_set_trend_(compute_live_set_trend(evidence, live_set_)),
      candidates_(rank_heap_candidates(evidence, live_set_trend_)) {}

void HeapVerdict::add_suspects() {
  constexpr size_t kMaxSuspects = 5;
  *report_.mutable_trend() = live_set_trend_;
  for (HeapCandidate& candidate : candidates_ | std::views::take(kMaxSuspects)) {
    if (is_growing(candidate.get_trend())) add_consumer_threads(evidence_, candidate.get_holder(), candidate.suspect);
    *report_.add_suspects() = std::move(candidate.suspect);
  }
}

const HeapCandidate& HeapVerdict::get_top_candidate() const {
  static const HeapCandidate& empty_candidate = *new HeapCandidate;
  return candidates_.empty() ? empty_candidate : candidates_[0];
}

void HeapVerdict::move_to_top(const HeapCandidate& candidate) {
  const auto position = candidates_.begin() + (&candidate - candidates_.data());
  std::rotate(candidates_.begin(), position, position + 1);
}

int64_t HeapVerdict::count_old_collections_during(const v1::Trend& trend) const {
  return evidence_.history.count_old_collections_since(evidence_.history.now() - get_duration(trend));
}

bool HeapVerdict::try_report_operations() {
  double operation_bytes = 0;
  int64_t thread_count = 0;
  const HeapCandidate *largest_operation = nullptr, *leak = nullptr;
  for (const HeapCandidate& candidate : candidates_) {
    if (candidate.is_operation) {
      operation_bytes += candidate.bytes;
      if (largest_operation == nullptr || candidate.bytes > largest_operation->bytes) largest_operation = &candidate;
    } else if (leak == nullptr && is_growing(candidate.get_trend())) {
      leak = &candidate;
    }
  }
  if (largest_operation == nullptr) return false;
  // The holders of one call share its thread, so only those with several threads add to the count.
  for (const HeapCandidate& candidate : candidates_) {
    if (candidate.is_operation && candidate.suspect.threads() > 1) thread_count += candidate.suspect.threads();
  }
  // An operation that fails because a leak has filled the heap is not the cause. What grew only during the operation is
  // part of it.
  const bool has_earlier_leak =
      leak != nullptr && leak->get_trend().growth() >= std::max(operation_bytes / 2, kMinLeakFraction * limit_bytes_) &&
      (leak->get_trend().growth() > operation_bytes ||
       get_duration(leak->get_trend()) >= std::max(kMinTrendDuration, largest_operation->age.value_or(0s) * 3 / 2));
  if (has_earlier_leak || operation_bytes < kMinOperationFraction * limit_bytes_) {
    if (leak != nullptr) move_to_top(*leak);
    return false;
  }
  move_to_top(*largest_operation);
  const bool is_dominated_by_one_call =
      get_top_candidate().suspect.threads() < kMinOverloadThreads && get_top_candidate().bytes > operation_bytes / 2;
  thread_count >= kMinOverloadThreads && !is_dominated_by_one_call ? report_overload(operation_bytes, thread_count)
                                                                   : report_spike(operation_bytes);
  return true;
}

std::string HeapVerdict::find_top_method() const {
  return find_operation_method(evidence_, get_top_candidate().suspect, get_top_candidate().get_holder());
}

void HeapVerdict::report_spike(double operation_bytes) {
  const HeapCandidate& top = get_top_candidate();
  report_.add_evidence(std::format("{} of {} accumulated {}{}, which only local variables retain.",
                                   top.suspect.threads() > 1 ? format_count(top.suspect.threads(), "call") : "One call",
                                   find_top_method(), format_bytes(operation_bytes),
                                   top.age ? " in " + format_duration(*top.age) : ""));
  report_.add_advice(
      "Make that operation stream its data or work in batches, or limit its input. "
      "A larger -Xmx helps only if the input is bounded.");
  set_verdict(report_, v1::VERDICT_SPIKE, evidence_.has_failed() && top.age && *top.age < run_duration_ / 2);
}

void HeapVerdict::report_overload(double operation_bytes, int64_t thread_count) {
  const HeapCandidate& top = get_top_candidate();
  const int64_t top_thread_count = std::max<int64_t>(1, top.suspect.threads());
  report_.add_evidence(std::format("{} are in {} at once, and each holds about {} in local variables.",
                                   format_count(top_thread_count, "thread"), find_top_method(),
                                   format_bytes(top.bytes / top_thread_count)));
  if (thread_count > top_thread_count) {
    report_.add_evidence(std::format("With other handlers, running calls hold {}.", format_bytes(operation_bytes)));
  }
  report_.add_advice(
      "Limit the number of concurrent requests, or the memory that each needs. If requests queue up behind a slow "
      "dependency, fix that. Otherwise add instances or raise -Xmx.");
  set_verdict(report_, v1::VERDICT_OVERLOAD, evidence_.has_failed() && top.age && *top.age < run_duration_ / 2);
}

void HeapVerdict::add_growth_evidence(const v1::Trend& trend) {
  const bool is_live_set_shown =
      live_set_trend_.growth() >= trend.growth() / 2 && get_duration(live_set_trend_) >= get_duration(trend) / 2;
  if (!is_live_set_shown) live_set_trend_ = trend;
  const int64_t collection_count = count_old_collections_during(live_set_trend_);
  report_.add_evidence(
      std::format("{} grew {}{}.", is_live_set_shown ? "The live set" : "Suspect 1",
                  format_growth(v1::RESOURCE_HEAP, live_set_trend_),
                  collection_count > 1 ? std::format(", across {} old collections", collection_count) : ""));
}

}  // namespace jvmwatch
