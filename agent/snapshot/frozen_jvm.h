#pragma once

#include <span>

#include "agent/snapshot/java_stacks.h"
#include "agent/snapshot/jvm_freezer.h"
#include "agent/snapshot/root_set.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// Reads the threads and analyzes the heap of a frozen JVM in place. It needs no fork, and makes no call into the JVM.
// The caller guards against faults.
class FrozenJvm {
 public:
  // Throws if a required VMStructs entry is missing.
  explicit FrozenJvm(const Jvm& jvm);
  FrozenJvm(const FrozenJvm&) = delete;

  // Sets the failure's thread and frames. If `java_thread` is 0, selects a thread whose JVM frames hold the message.
  void describe_failure(uintptr_t java_thread, v1::Failure& failure) const;

  // Groups the threads by name pattern and stack, largest group first.
  std::vector<v1::ThreadFamily> group_threads(v1::ThreadState (*to_state)(jint)) const;

  // Without `reported_roots`, the stacks are scanned conservatively. Throws if the layout or the memory is
  // insufficient.
  v1::HeapAnalysis analyze_heap(std::span<const ReportedRoot> reported_roots, std::span<const jweak> samples) const;

 private:
  using ThreadStack = JavaStacks::Stack;

  bool has_message_on_stack(const ThreadStack& stack, const std::string& message) const;
  RootSet collect_roots(std::span<const ReportedRoot> reported_roots) const;

  const Jvm& jvm_;
  const HeapLayout layout_;
  const JavaStacks java_stacks_;
  const std::vector<ThreadStack>& stacks_ = java_stacks_.get_stacks();
};

// Whether the collector has cleared `reference`. Does not enter the JVM.
bool is_weak_reference_cleared(jweak reference);

}  // namespace jvmwatch
