#include "analysis/memory/heap_candidates.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "analysis/memory/diagnosis.h"
#include "analysis/memory/suspect_paths.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxCandidates = 24;

HeapCandidates group_by_holder(const v1::HeapAnalysis& heap, const SampleSet& objects) {
  HeapCandidates result{.total_bytes = static_cast<double>(heap.bytes())};
  const auto find_or_add = [&](const v1::HeapHolder& holder) -> HeapCandidate& {
    for (HeapCandidate& candidate : result.candidates) {
      const v1::HeapHolder& other = *candidate.holder;
      if (other.retained_bytes() == holder.retained_bytes() && other.holder() == holder.holder()) return candidate;
    }
    result.candidates.push_back({.holder = &holder, .bytes = static_cast<double>(holder.retained_bytes())});
    return result.candidates.back();
  };
  for (const v1::HeapHolder& holder : heap.suspects()) find_or_add(holder);
  for (const v1::HeapHolder& holder : heap.other_holders()) find_or_add(holder);
  std::vector<bool> is_reachable(objects.live_samples.size());
  for (const v1::SampleGroup& group : heap.sample_groups()) {
    HeapCandidate& candidate = find_or_add(group.holder());
    for (const uint32_t index : group.samples()) {
      is_reachable.at(index) = true;
      candidate.samples.push_back(objects.live_samples[index]);
    }
  }
  for (const uint32_t index : heap.ungrouped_samples()) is_reachable.at(index) = true;
  for (size_t i = 0; i < is_reachable.size(); ++i) {
    if (is_reachable[i]) continue;
    WeightedSample& sample = result.unreachable_samples.emplace_back(objects.live_samples[i]);
    sample.free_time = sample.allocation_time + (objects.end_time - sample.allocation_time) / 2;
  }
  return result;
}

HeapCandidates group_by_origin(const SampleSet& objects, double used_bytes) {
  std::map<std::string, size_t> index_by_origin;
  std::vector<size_t> index_by_site;
  for (const v1::AllocationSite& site : objects.sites) {
    const v1::StackFrame* frame = find_application_frame(site.frames());
    std::string origin = frame != nullptr ? format_frame(*frame) : site.library();
    index_by_site.push_back(index_by_origin.emplace(std::move(origin), index_by_origin.size()).first->second);
  }
  HeapCandidates result;
  result.candidates.resize(index_by_origin.size());
  for (const WeightedSample& sample : objects.live_samples) {
    HeapCandidate& candidate = result.candidates[index_by_site[sample.site_index]];
    candidate.samples.push_back(sample);
    candidate.bytes += sample.weight;
    result.total_bytes += sample.weight;
  }
  std::erase_if(result.candidates, [](const HeapCandidate& candidate) { return candidate.samples.empty(); });
  // The weights of a few large samples can add up to more than `used_bytes`.
  if (used_bytes == 0 || result.total_bytes <= used_bytes) return result;
  for (HeapCandidate& candidate : result.candidates) candidate.bytes *= used_bytes / result.total_bytes;
  result.total_bytes = used_bytes;
  return result;
}

// A frame that is using a shared collection refers to it directly, and so has a shorter path than its owner.
void prefer_owner_path(v1::Suspect& suspect) {
  const auto& other_path = suspect.other_path();
  const auto owner = std::ranges::find_last_if(other_path, &v1::PathStep::application);
  if (owner.empty() || suspect.threads() > 0 || suspect.path(0).kind() != v1::PathStep::STACK_LOCAL ||
      suspect.path(0).class_name() != owner.back().class_name()) {
    return;
  }
  suspect.set_holder(owner.front().text() + (owner.size() > 1 ? " > " + owner.back().text() : ""));
  suspect.mutable_other_path()->Add(suspect.path().begin() + 1, suspect.path().end());
  suspect.mutable_path()->Swap(suspect.mutable_other_path());
  suspect.clear_other_path();
}

void keep_largest_candidates(std::vector<HeapCandidate>& candidates) {
  std::ranges::sort(candidates, std::greater(), &HeapCandidate::bytes);
  if (candidates.size() > kMaxCandidates) candidates.resize(kMaxCandidates);
}

void fill_from_samples(const SampleSet& sample_set, HeapCandidate& candidate) {
  if (!candidate.samples.empty()) {
    candidate.age = sample_set.end_time - compute_allocation_quantile(candidate.samples, kOutlierFraction);
  }
  for (v1::AllocationSite& site : find_top_sites(sample_set, candidate.samples, kMaxStacksPerSuspect)) {
    *candidate.suspect.add_allocation_stacks() = std::move(site);
  }
  candidate.suspect.set_retained_bytes(std::llround(candidate.bytes));
}

std::string format_candidate_size(const HeapCandidate& candidate, double total_bytes) {
  return std::format("{} ({:.0f}%)", format_bytes(candidate.bytes), 100 * candidate.bytes / total_bytes);
}

void fill_suspect(const Evidence& evidence, double total_bytes, HeapCandidate& candidate) {
  fill_from_samples(evidence.objects, candidate);
  v1::Suspect& suspect = candidate.suspect;
  const std::string size = format_candidate_size(candidate, total_bytes);
  if (const v1::HeapHolder* holder = candidate.holder) {
    suspect.set_holder(holder->holder());
    *suspect.mutable_path() = holder->path();
    *suspect.mutable_other_path() = holder->other_path();
    suspect.set_class_name(holder->class_name());
    suspect.set_instances(holder->instances());
    suspect.set_threads(holder->threads());
    prefer_owner_path(suspect);
    suspect.set_off_heap_bytes(holder->off_heap_bytes());
    suspect.set_summary(std::format("{}, {} x {}{}", size, format_count(holder->instances()), holder->class_name(),
                                    candidate.is_softly_reachable() ? ", softly reachable" : ""));
    return;
  }
  suspect.set_class_name(suspect.allocation_stacks(0).class_name());
  suspect.set_summary(std::format("about {}, mostly {}", size, suspect.class_name()));
  if (!evidence.previous_report) return;
  for (const v1::Suspect& previous : evidence.previous_report->suspects()) {
    if (!is_allocated_at(previous, suspect.allocation_stacks(0).frames())) continue;
    suspect.set_holder(previous.holder());
    *suspect.mutable_path() = previous.path();
    return;
  }
}

}  // namespace

bool HeapCandidate::is_softly_reachable() const {
  return holder != nullptr ? holder->soft_bytes() > holder->retained_bytes() / 2
                           : has_path_step(suspect, v1::PathStep::SOFT_REFERENT);
}

HeapCandidates find_heap_candidates(const Evidence& evidence) {
  HeapCandidates result = evidence.snapshot
                              ? group_by_holder(*evidence.snapshot, evidence.objects)
                              : group_by_origin(evidence.objects, evidence.get_limit(v1::RESOURCE_HEAP).used());
  keep_largest_candidates(result.candidates);
  for (HeapCandidate& candidate : result.candidates) fill_suspect(evidence, result.total_bytes, candidate);
  return result;
}

HeapCandidates find_native_candidates(const SampleSet& blocks) {
  HeapCandidates result = group_by_origin(blocks, 0);
  keep_largest_candidates(result.candidates);
  for (HeapCandidate& candidate : result.candidates) {
    fill_from_samples(blocks, candidate);
    v1::Suspect& suspect = candidate.suspect;
    suspect.set_library(suspect.allocation_stacks(0).library());
    suspect.set_summary(std::format("about {}, allocated by {}", format_candidate_size(candidate, result.total_bytes),
                                    suspect.library().empty() ? "unknown code" : suspect.library()));
  }
  return result;
}

}  // namespace jvmwatch
