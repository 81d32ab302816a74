#include "agent/snapshot/frozen_jvm.h"

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "agent/hotspot/heap_pools.h"
#include "agent/hotspot/used_ranges.h"
#include "agent/snapshot/live_graph.h"
#include "analysis/heap/analysis.h"
#include "analysis/jvm/java_names.h"
#include "analysis/jvm/stack_trimming.h"
#include "base/error.h"
#include "os/cgroup.h"
#include "os/child_process.h"

namespace jvmwatch {
namespace {

// From JDK 9 on, the low bits of a JNI handle encode its kind.
jobject untag_handle(jweak reference) {
  return reinterpret_cast<jobject>(reinterpret_cast<uintptr_t>(reference) & ~uintptr_t{3});
}

jobject to_handle(const uintptr_t& pointer) { return reinterpret_cast<jobject>(reinterpret_cast<uintptr_t>(&pointer)); }

// Interns the sources of a RootSet.
class RootSourceTable {
 public:
  explicit RootSourceTable(RootSet& roots) : roots_(roots) {}

  size_t add_source(const RootSet::RootSource& source) {
    const auto [entry, is_new] = indexes_.try_emplace(source, roots_.sources.size());
    if (is_new) roots_.sources.push_back(source);
    return entry->second;
  }

 private:
  RootSet& roots_;
  std::map<RootSet::RootSource, size_t> indexes_;
};

}  // namespace

bool is_weak_reference_cleared(jweak reference) {
  return read_volatile<uintptr_t>(reinterpret_cast<uintptr_t>(untag_handle(reference))) == 0;
}

FrozenJvm::FrozenJvm(const Jvm& jvm) : jvm_(jvm), layout_(jvm.structs, jvm.version), java_stacks_(jvm, layout_) {}

// The message is a string literal in libjvm, which the failing thread passes down through the JVM's own frames.
bool FrozenJvm::has_message_on_stack(const ThreadStack& stack, const std::string& message) const {
  constexpr uintptr_t kMaxJvmFrameBytes = 4096;
  const auto find_library = [](const void* address) {
    Dl_info library{};
    return dladdr(address, &library) != 0 ? library.dli_fbase : nullptr;
  };
  if (stack.frames.empty()) return false;
  const void* libjvm = find_library(reinterpret_cast<const void*>(jvm_.jvmti->functions->GetPhase));
  const std::span words(reinterpret_cast<const char* const*>(stack.frames[0].slots.start - kMaxJvmFrameBytes),
                        kMaxJvmFrameBytes / sizeof(void*));
  return std::ranges::any_of(words, [&](const char* text) {
    // dladdr is slow, so implausible addresses are excluded first.
    const bool is_near = reinterpret_cast<uintptr_t>(text) - reinterpret_cast<uintptr_t>(libjvm) < 64 * kMiB;
    return is_near && find_library(text) == libjvm && std::strncmp(text, message.c_str(), message.size() + 1) == 0;
  });
}

void FrozenJvm::describe_failure(uintptr_t java_thread, v1::Failure& failure) const {
  const auto stack = std::ranges::find_if(stacks_, [&](const ThreadStack& candidate) {
    return java_thread != 0 ? candidate.thread.address == java_thread
                            : has_message_on_stack(candidate, failure.description());
  });
  if (stack == stacks_.end()) return;
  failure.set_thread(stack->name);
  *failure.mutable_frames() = java_stacks_.describe_frames(list_locations(stack->frames));
  trim_stack(*failure.mutable_frames());
}

std::vector<v1::ThreadFamily> FrozenJvm::group_threads(v1::ThreadState (*to_state)(jint)) const {
  constexpr size_t kMaxFrames = 24;
  std::map<std::pair<std::string, std::vector<BytecodeLocation>>, std::vector<const ThreadStack*>> members;
  for (const ThreadStack& stack : stacks_) {
    if (!stack.frames.empty())
      members[{normalize_name(stack.name), list_locations(stack.frames, kMaxFrames)}].push_back(&stack);
  }
  std::vector<v1::ThreadFamily> groups;
  for (const auto& [key, stacks] : members) {
    v1::ThreadFamily& group = groups.emplace_back();
    group.set_name(stacks.size() > 1 ? key.first : stacks[0]->name);
    group.set_threads(std::ssize(stacks));
    group.set_state(to_state(java_stacks_.get_thread_list().read_status(stacks[0]->thread.object)));
    *group.mutable_frames() = java_stacks_.describe_frames(key.second);
  }
  std::ranges::stable_sort(groups, std::greater(), &v1::ThreadFamily::threads);
  return groups;
}

RootSet FrozenJvm::collect_roots(std::span<const ReportedRoot> reported_roots) const {
  using Step = v1::PathStep;
  RootSet roots{.lacks_locals = reported_roots.empty(), .used_ranges = find_used_ranges(jvm_)};
  RootSourceTable sources(roots);
  std::vector<std::string> names = stacks_ | std::views::transform(&ThreadStack::name) | std::ranges::to<std::vector>();
  heap::normalize_numbered_names(names);
  std::map<std::string, size_t> name_indexes;
  std::map<uintptr_t, size_t> thread_indexes;  // By thread object
  for (size_t i = 0; i < stacks_.size(); ++i) {
    const auto [entry, is_new] = name_indexes.try_emplace(names[i], roots.thread_names.size());
    if (is_new) roots.thread_names.push_back(names[i]);
    const size_t thread_index = entry->second;
    for (const uintptr_t* object : {&stacks_[i].thread.object, &stacks_[i].thread.mounted_object}) {
      if (thread_indexes.emplace(*object, thread_index).second) {
        roots.roots.push_back({to_handle(*object), sources.add_source({Step::THREAD, thread_index})});
      }
    }
  }
  // Last to first: of the frames that hold an object, the outermost is the most likely to be the application's.
  std::vector<RootSet::Root> locals;
  for (size_t thread_index = 0; const auto& [kind, object, method] : reported_roots) {
    if (kind == JVMTI_HEAP_REFERENCE_THREAD) {
      thread_index = thread_indexes[object];
    } else if (kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL) {
      locals.push_back({to_handle(object), sources.add_source({Step::JNI_GLOBAL})});
    } else {
      const Step::Kind step = kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL ? Step::JNI_LOCAL : Step::STACK_LOCAL;
      locals.push_back({to_handle(object), sources.add_source({step, thread_index, method})});
    }
  }
  roots.roots.append_range(locals | std::views::reverse);
  for (const uintptr_t klass : layout_.classes.list_classes(layout_.objects.get_klass(stacks_.at(0).thread.object))) {
    const uintptr_t handle = layout_.classes.get_mirror_handle(klass);
    if (layout_.objects.resolve_handle(handle) != 0) roots.classes.push_back(reinterpret_cast<jobject>(handle));
  }
  return roots;
}

v1::HeapAnalysis FrozenJvm::analyze_heap(std::span<const ReportedRoot> reported_roots,
                                         std::span<const jweak> samples) const {
  const UnixTime unix_time = UnixClock::now();
  const MonotonicTime start_time = MonotonicClock::now();
  const int64_t used_bytes = HeapPools(jvm_, {}).read_used_bytes();
  const int64_t required_bytes = used_bytes / 20 + ChildProcess::kReserveBytes;
  const int64_t available_bytes = read_cgroup_stats().get_available_memory_bytes();
  if (available_bytes < required_bytes) {
    throw_error("a heap analysis needs {} of free memory; {} available", format_bytes(required_bytes),
                format_bytes(available_bytes));
  }
  RootSet roots = collect_roots(reported_roots);
  std::ranges::transform(samples, std::back_inserter(roots.samples), untag_handle);
  LiveGraph graph(layout_.objects, layout_.classes, roots, &java_stacks_,
                  [](std::string_view reason) { throw_error("{}", reason); });
  v1::HeapAnalysis analysis = graph.analyze({{choose_worker_count()},
                                             static_cast<uint64_t>(available_bytes - required_bytes) / 2,
                                             find_g1_region_bytes(jvm_.structs)});
  analysis.set_source(v1::HEAP_SOURCE_LIVE_SNAPSHOT);
  analysis.set_time_unix_nanos(to_nanos(unix_time));
  analysis.set_analysis_nanos(to_nanos(MonotonicClock::now() - start_time));
  analysis.set_pause_nanos(analysis.analysis_nanos());
  if (reported_roots.empty()) {
    analysis.add_notes(
        "The JVM was stopped without a list of its roots. Stacks were scanned conservatively, and objects that only "
        "native code references are missing.");
  }
  return analysis;
}

}  // namespace jvmwatch
