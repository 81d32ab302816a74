#include "analysis/memory/suspect_paths.h"

#include <algorithm>

namespace jvmwatch {

bool has_path_step(const v1::Suspect& suspect, v1::PathStep::Kind kind) {
  return std::ranges::contains(suspect.path(), kind, &v1::PathStep::kind);
}

bool has_path_name(const v1::Suspect& suspect, std::string_view substring) {
  return std::ranges::any_of(
      suspect.path(), [&](const v1::PathStep& step) { return (step.name() + step.class_name()).contains(substring); });
}

const Frames& get_allocation_frames(const Evidence& evidence, const v1::Suspect& suspect) {
  return suspect.allocation_stacks().empty() ? evidence.base_report.failure().frames()
                                             : suspect.allocation_stacks(0).frames();
}

bool is_allocated_at(const v1::Suspect& suspect, const Frames& frames) {
  return std::ranges::any_of(suspect.allocation_stacks(), [&](const v1::AllocationSite& site) {
    return site.share() >= kMinSuspectFraction && has_same_origin(site.frames(), frames);
  });
}

void add_consumer_threads(const Evidence& evidence, const v1::HeapHolder& holder, v1::Suspect& suspect) {
  constexpr int kMaxConsumerGroups = 3;
  const bool is_finalizer = has_path_step(suspect, v1::PathStep::FINALIZER_REFERENT);
  if (!is_finalizer && !holder.queue()) return;
  // A queue's consumers run a method of a class on the path to it.
  const auto is_on_path = [&](const v1::StackFrame& frame) {
    if (is_finalizer) return frame.class_name().starts_with("java.lang.ref.Finalizer");
    return frame.class_name() != "java.lang.Thread" && frame.class_name() != "java.lang.VirtualThread" &&
           std::ranges::any_of(suspect.path(), [&](const v1::PathStep& step) {
             return step.name().starts_with(frame.class_name() + '.');
           });
  };
  for (const v1::ThreadFamily& group : evidence.base_report.threads()) {
    const bool is_producer = group.name() == evidence.base_report.failure().thread() ||
                             has_same_origin(group.frames(), get_allocation_frames(evidence, suspect));
    if ((is_finalizer || !is_producer) && suspect.consumers_size() < kMaxConsumerGroups &&
        std::ranges::any_of(group.frames(), is_on_path)) {
      *suspect.add_consumers() = group;
    }
  }
}

}  // namespace jvmwatch
