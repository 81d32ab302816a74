#include "storage/reports/last_incident.h"

#include <algorithm>
#include <format>
#include <functional>
#include <ranges>
#include <tuple>
#include <utility>

#include "analysis/jvm/java_names.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

using RelatedFailures = google::protobuf::RepeatedPtrField<v1::RelatedFailure>;

// A failure belongs to an incident if it follows the previous one within this interval.
constexpr Duration kMaxFailureInterval = 1min;
// A spike's memory is free again as soon as its call has failed.
constexpr Duration kMaxIntervalAfterSpike = 5s;

Uptime get_report_time(const v1::Report* report) { return from_nanos<Uptime>(report->uptime_nanos()); }
bool is_fatal(const v1::Report* report) { return report->ending() == v1::ENDING_AFTER_REPORT; }
bool is_failure(const v1::Report* report) { return report->trigger() != v1::TRIGGER_EARLY_WARNING; }
bool has_holder(const v1::Report& report) { return !report.suspects().empty() && !report.suspects(0).holder().empty(); }

// Agents that do not set `draft` add only the note.
bool is_draft(const v1::Report& report) {
  return report.draft() || std::ranges::any_of(report.notes(), [](const std::string& note) {
           return note.contains("the heap snapshot did not finish");
         });
}

bool can_have_caused(const v1::Report* earlier, const v1::Report* later) {
  // An oversized request allocates nothing, so it causes no other failure.
  if (earlier->verdict() == v1::VERDICT_OVERSIZED_REQUEST) return false;
  const bool is_spike = earlier->verdict() == v1::VERDICT_SPIKE;
  return get_report_time(later) - get_report_time(earlier) <= (is_spike ? kMaxIntervalAfterSpike : kMaxFailureInterval);
}

v1::Resource get_reported_resource(v1::Resource resource) {
  return resource == v1::RESOURCE_ARRAY_SIZE ? v1::RESOURCE_HEAP : resource;
}

bool is_same_thread_group(std::string_view a, std::string_view b) { return normalize_name(a) == normalize_name(b); }

// The event of a fatal error has only the kernel's name of its thread, which is truncated or the launcher's.
const std::string& get_full_thread_name(const v1::ResourceExhausted& exhaustion,
                                        std::span<const v1::Report* const> reports) {
  constexpr size_t kKernelNameBytes = 15;
  const std::string& name = exhaustion.thread();
  const auto fatal = std::ranges::find_if(reports, is_fatal);
  if (fatal == reports.end() || (*fatal)->resource() != get_reported_resource(exhaustion.resource())) return name;
  const std::string& full_name = (*fatal)->failure().thread();
  return name == "java" || (name.size() == kKernelNameBytes && full_name.starts_with(name)) ? full_name : name;
}

// Returns the entry of `failure`'s resource and thread group, or null if there is none and the list is full.
v1::RelatedFailure* find_or_add_failure(RelatedFailures& failures, const v1::RelatedFailure& failure) {
  constexpr int kMaxRelatedFailures = 20;
  const auto found = std::ranges::find_if(failures, [&](const v1::RelatedFailure& other) {
    return get_reported_resource(other.resource()) == get_reported_resource(failure.resource()) &&
           is_same_thread_group(other.thread(), failure.thread());
  });
  if (found == failures.end()) {
    if (failures.size() >= kMaxRelatedFailures) return nullptr;
    v1::RelatedFailure* added = &(*failures.Add() = failure);
    added->set_count(0);
    return added;
  }

  found->set_time_unix_nanos(std::max(found->time_unix_nanos(), failure.time_unix_nanos()));
  return &*found;
}

// For a failure that another source may already have counted.
void merge_failure(RelatedFailures& failures, const v1::RelatedFailure& failure) {
  if (v1::RelatedFailure* entry = find_or_add_failure(failures, failure))
    entry->set_count(std::max(entry->count(), failure.count()));
}

v1::RelatedFailure to_related_failure(const v1::Report& report) {
  v1::RelatedFailure failure;
  failure.set_resource(report.resource());
  failure.set_description(report.has_failure() ? report.failure().description() : report.headline());
  failure.set_thread(report.failure().thread());
  failure.set_count(1);
  failure.set_time_unix_nanos(report.time_unix_nanos());
  return failure;
}

}  // namespace

LastIncident::LastIncident(std::span<const v1::Report> reports, v1::Ending exit_kind) {
  if (reports.empty()) return;
  std::vector<const v1::Report*> sorted;
  for (const v1::Report& report : reports) sorted.push_back(&report);
  std::ranges::stable_sort(sorted, {}, get_report_time);
  const Uptime newest_time = get_report_time(sorted.back());
  const v1::Report* last = *std::ranges::max_element(sorted, {}, [&](const v1::Report* report) {
    const bool outranks_warning = is_failure(report) && (exit_kind == v1::ENDING_AFTER_REPORT ||
                                                         newest_time - get_report_time(report) <= kMaxFailureInterval);
    return std::tuple(is_fatal(report), outranks_warning, get_report_time(report));
  });
  reports_ = {last};
  last_report_time_ = get_report_time(last);
  if (!is_failure(last)) return;

  std::erase_if(sorted, std::not_fn(is_failure));
  auto first = std::ranges::find(sorted, last);
  for (auto earlier = first; earlier != sorted.begin();) {
    if (can_have_caused(*--earlier, *first)) first = earlier;
  }
  // Thrashing is a symptom of the full heap that a later error reports.
  while ((*first)->trigger() == v1::TRIGGER_THRASHING && *first != last &&
         first[1]->resource() == (*first)->resource() && first[1]->verdict() != v1::VERDICT_OVERSIZED_REQUEST) {
    ++first;
  }
  reports_.assign(first, sorted.end());
  start_time_ = get_report_time(*first) - kMaxFailureInterval;
  if (first != sorted.begin() && first[-1]->has_failure())
    start_time_ = std::max(start_time_, get_report_time(first[-1]));
  end_time_ = last_report_time_ + kMaxFailureInterval;
}

void LastIncident::add_event(const v1::Event& event) {
  const auto time = from_nanos<Uptime>(event.uptime_nanos());
  if (!event.has_resource_exhausted() || reports_.empty() || time <= start_time_ || time > end_time_) return;
  const v1::ResourceExhausted& exhaustion = event.resource_exhausted();
  const std::string& thread = get_full_thread_name(exhaustion, reports_);
  const v1::Report& first = *reports_.front();
  // A report is written some time after its failure, so the event of the first failure is identified by its thread.
  const bool matches_first = get_reported_resource(exhaustion.resource()) == first.resource() &&
                             is_same_thread_group(thread, first.failure().thread());
  if (matches_first && !std::exchange(has_first_event_, true)) return;
  if (!has_first_event_ && time <= get_report_time(&first)) return;
  end_time_ = std::max(end_time_, time + kMaxFailureInterval);
  v1::RelatedFailure failure;
  failure.set_resource(exhaustion.resource());
  failure.set_description(exhaustion.description());
  failure.set_thread(thread);
  failure.set_time_unix_nanos(event.time_unix_nanos());
  if (v1::RelatedFailure* entry = find_or_add_failure(recorded_failures_, failure))
    entry->set_count(entry->count() + 1);
}

std::optional<v1::Report> LastIncident::build_report() const {
  if (reports_.empty()) return std::nullopt;
  const v1::Report& first = *reports_.front();
  if (!is_failure(&first)) return first;
  const v1::Report& diagnosis = **std::ranges::max_element(reports_, {}, [&](const v1::Report* other) {
    const bool is_comparable =
        other == &first || (other->resource() == first.resource() && other->verdict() != v1::VERDICT_OVERSIZED_REQUEST);
    return std::tuple(is_comparable, has_holder(*other), !is_draft(*other));
  });
  v1::Report report = diagnosis;
  if (&diagnosis != &first) {
    report.set_headline(first.headline());
    report.set_trigger(first.trigger());
    report.set_time_unix_nanos(first.time_unix_nanos());
    report.set_uptime_nanos(first.uptime_nanos());
    if (first.has_failure()) *report.mutable_failure() = first.failure();
    report.add_notes(std::format("The diagnosis is from a failure {} later.",
                                 format_duration(get_report_time(&diagnosis) - get_report_time(&first))));
  }
  RelatedFailures& failures = *report.mutable_related_failures() = recorded_failures_;
  for (const v1::RelatedFailure& failure : first.related_failures()) merge_failure(failures, failure);
  for (const v1::Report* later : reports_ | std::views::drop(1)) merge_failure(failures, to_related_failure(*later));
  if (const auto fatal = std::ranges::find_if(reports_, is_fatal); fatal != reports_.end()) {
    report.set_ending(v1::ENDING_AFTER_REPORT);
    if (*fatal != &first) {
      report.add_notes(std::format("A later failure ended the JVM: {}.", (*fatal)->headline()));
      std::rotate(report.mutable_notes()->begin(), report.mutable_notes()->end() - 1, report.mutable_notes()->end());
    }
  }
  return report;
}

bool is_cleared_warning(const v1::Report& report, const v1::Report& state) {
  if (is_failure(&report) || state.uptime_nanos() <= report.uptime_nanos()) return false;
  return state.warnings_known() ? !std::ranges::contains(state.warnings(), report.resource())
                                : state.verdict() == v1::VERDICT_HEALTHY;
}

}  // namespace jvmwatch
