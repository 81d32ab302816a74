#include "analysis/memory/operations.h"

#include <algorithm>
#include <ranges>

#include "analysis/jvm/java_names.h"
#include "analysis/memory/suspect_paths.h"

namespace jvmwatch {
namespace {

using FrameRange = std::ranges::subrange<Frames::const_iterator>;

// The outermost frame that retains `suspect`, followed by its callers. Empty if the stack is unknown.
FrameRange find_root_frames(const Evidence& evidence, const v1::Suspect& suspect, const v1::HeapHolder& holder) {
  if (holder.root_frame_index() < holder.frames_size()) {
    return {holder.frames().begin() + holder.root_frame_index(), holder.frames().end()};
  }
  const Frames& frames = get_allocation_frames(evidence, suspect);
  const auto is_root = [&](const v1::StackFrame& frame) { return is_method(frame, suspect.path(0).name()); };
  return {std::ranges::find_if(frames, is_root), frames.end()};
}

// Whether the frame only starts a thread or forwards a call.
bool is_trampoline(const v1::StackFrame& frame) {
  const std::string& type = frame.class_name();
  return type.contains("$$Lambda") || (is_jdk_class(type) && !type.starts_with("java.util.concurrent."));
}

// Objects that another thread allocates are shared state, such as a queue reachable only from its worker's stack.
bool is_filled_by_other_thread(const v1::Suspect& suspect, const v1::StackFrame& root_frame) {
  const std::string root_method = format_method_name(root_frame);
  const auto is_under_root = [&](const v1::AllocationSite& site) {
    return std::ranges::any_of(site.frames(), [&](const v1::StackFrame& frame) {
      return is_method(frame, root_method) ||
             (frame.omitted_callers() > 0 && get_origin(root_frame) != v1::CLASS_ORIGIN_APPLICATION);
    });
  };
  return !suspect.allocation_stacks().empty() && std::ranges::none_of(suspect.allocation_stacks(), is_under_root);
}

}  // namespace

bool is_operation(const Evidence& evidence, const v1::Suspect& suspect, const v1::HeapHolder& holder,
                  std::optional<Duration> age) {
  if (suspect.path().empty() || suspect.path(0).kind() != v1::PathStep::STACK_LOCAL) return false;
  if (age >= kStartUpDuration) return false;
  if (holder.queue() && holder.threads() == 0) return false;  // Several threads share it
  const FrameRange frames = find_root_frames(evidence, suspect, holder);
  if (frames.empty()) return suspect.allocation_stacks().empty() && !holder.queue();
  // A request's input was allocated before its handler began, so this does not apply to many threads.
  const bool is_concurrent = holder.threads() >= kMinOverloadThreads && !holder.queue();
  if (!is_concurrent && is_filled_by_other_thread(suspect, frames.front())) return false;
  if (holder.queue() && get_origin(frames.front()) != v1::CLASS_ORIGIN_APPLICATION) return false;

  const double run_fraction = 1.0 * age.value_or(0s) / std::max(evidence.history.get_mutator_duration(), 1ns);
  const bool is_brief = age.value_or(0s) < kSustainedDuration / 2 || run_fraction < kBriefRunFraction;
  // The fields that lead to the collection, as opposed to those of its entries.
  auto owner_fields =
      suspect.path() | std::views::filter([&](const v1::PathStep& step) {
        return step.kind() == v1::PathStep::FIELD && step.instances() <= std::max<int64_t>(1, holder.threads());
      });
  const bool has_application_field = std::ranges::any_of(owner_fields, &v1::PathStep::application);
  const FrameRange callers = frames.next();
  // The outermost call lasts as long as its thread, so it holds application state, unless each request has a thread.
  if (std::ranges::all_of(callers, is_trampoline)) {
    return is_brief ? is_concurrent || !has_application_field : is_concurrent && holder.threads() >= kMinWorkerCount;
  }
  // An executor or a server calls a task or a handler, whereas the application's own caller may run an endless loop.
  const bool is_task = std::ranges::any_of(callers, [](const v1::StackFrame& frame) {
    return !is_trampoline(frame) && get_origin(frame) != v1::CLASS_ORIGIN_APPLICATION;
  });
  if (is_brief || is_concurrent || (holder.unbounded() && owner_fields.empty())) return true;
  return run_fraction < kMainLoopRunFraction ? is_task || !has_application_field : is_task && !has_application_field;
}

std::string find_operation_method(const Evidence& evidence, const v1::Suspect& suspect, const v1::HeapHolder& holder) {
  const FrameRange frames = find_root_frames(evidence, suspect, holder);
  const std::string& root_method = suspect.path(0).name();
  const auto frame = std::ranges::find(frames, v1::CLASS_ORIGIN_APPLICATION, get_origin);
  return frame != frames.end() ? format_method_name(*frame) : root_method;
}

}  // namespace jvmwatch
