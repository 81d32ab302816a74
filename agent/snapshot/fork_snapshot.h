#pragma once

#include "agent/hotspot/heap_layout.h"
#include "agent/snapshot/free_space.h"
#include "agent/snapshot/root_set.h"
#include "agent/snapshot/snapshot.h"
#include "agent/snapshot/zgc_copy.h"
#include "analysis/heap/analysis.h"
#include "base/error.h"
#include "os/child_process.h"

namespace jvmwatch {

// Fails if a forked child could not read this JVM's heap.
Result<HeapLayout> read_heap_layout(const Jvm& jvm);

struct ForkError {
  ChildProcess::Outcome outcome;
  std::string message;
  bool is_heap_captured = false;  // The child had begun to read objects
};

// Forks at a safepoint and analyzes the child's copy of the heap. The caller holds the snapshot lock.
class ForkAnalyzer {
 public:
  ForkAnalyzer(const Jvm& jvm, const HeapLayout& layout);

  // The result's pause time includes the pauses of earlier, failed calls.
  std::expected<v1::HeapAnalysis, ForkError> analyze_heap(JNIEnv* jni, const SnapshotOptions& request,
                                                          const SnapshotPlan& plan, MonotonicTime deadline);

  // The CPU time of the last call's escape barrier and fork. Unlike the pause, it excludes waits for collections and
  // for a core.
  Duration get_pause_cpu_time() const { return pause_cpu_time_; }

 private:
  // The child's work. `copy_buffer` is null unless ZGC's pages are to be copied.
  std::string run_in_child(const RootSet& roots, const SnapshotOptions& request, const SnapshotPlan& plan,
                           const heap::AnalysisOptions& options, const ZgcCopyBuffer* copy_buffer) const;

  const Jvm& jvm_;
  const HeapLayout layout_;
  const FreeSpace free_space_;
  std::optional<ZgcStructs> zgc_structs_;
  Duration pause_duration_{};
  Duration pause_cpu_time_{};
};

}  // namespace jvmwatch
