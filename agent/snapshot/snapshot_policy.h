#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/options/options.h"
#include "agent/snapshot/pause_model.h"
#include "base/error.h"
#include "os/cgroup.h"
#include "os/fork_footprint.h"

// Decides whether and how a heap snapshot is taken. Pure: it reads no clock, file or JVM state.
namespace jvmwatch {

enum class SnapshotTrigger {
  kExiting,      // An orderly exit after an error: VMDeath, or on_oom=exit
  kCaughtError,  // An OutOfMemoryError in a JVM that keeps running
  kThrashing,
  kEarlyWarning,
  kRequest,      // `jvmwatch heap` or `jvmwatch report`
  kDumpRequest,  // `jvmwatch heap --dump`
};

enum class SnapshotMethod {
  kFork,           // The application runs while the child process analyzes its copy of the heap
  kBlockingFork,   // The JVM stays at the safepoint until the child exits, so no page is copied
  kDump,           // Stops the application for seconds. A child process analyzes the file
  kInProcessDump,  // The calling thread analyzes the file, because a fork is unsafe
  kNeedsDump,      // No snapshot is taken, but kDumpRequest could succeed
  kSkip,
};

struct SnapshotConditions {
  SnapshotTrigger trigger = SnapshotTrigger::kRequest;
  SnapshotMode mode = SnapshotMode::kAuto;
  bool is_leak_established = false;
  Duration timeout = Duration::max();

  int64_t heap_used_bytes = 0;
  int64_t max_heap_bytes = 0;
  int64_t zgc_used_bytes = 0;  // A fork does not copy ZGC's pages, so the child does, during the pause
  StackTotals stacks;
  ForkFootprint footprint;
  MemoryHeadroom headroom;
  std::optional<PauseMeasurement> previous_pause;

  Result<> seccomp_proof;                 // That a fork is allowed
  std::optional<std::string> heap_error;  // Why a child process cannot read this JVM's heap
  bool has_child_run_out_of_memory = false;
};

struct SnapshotPlan {
  SnapshotMethod method = SnapshotMethod::kSkip;
  Duration expected_pause{};
  // For kFork and kBlockingFork: all that the child may allocate, and the part of it that is for exact dominators.
  int64_t max_child_bytes = 0;
  int64_t dominator_budget_bytes = 0;
  int64_t zgc_copy_bytes = 0;  // For kFork. In addition to `max_child_bytes`
  std::string reason;          // For kSkip and kNeedsDump
};

// The part of the policy that needs no measurement: it reads only `trigger`, `mode` and `is_leak_established`.
Result<> check_snapshot_enabled(const SnapshotConditions& conditions);

SnapshotPlan choose_snapshot_plan(const SnapshotConditions& conditions);

}  // namespace jvmwatch
