#include "agent/snapshot/snapshot_policy.h"

#include <algorithm>
#include <format>

#include "base/units.h"
#include "os/child_process.h"

namespace jvmwatch {
namespace {

// The limits for a JVM that keeps running, if nobody requested the snapshot.
constexpr Duration kMaxAutomaticPause = 100ms;
constexpr int64_t kMaxSplitHugePageBytes = 64 * kMiB;

// The escape barrier keeps a register map for every frame until it has walked all stacks.
constexpr int64_t kEscapeBarrierBytesPerFrame = 6 * kKiB;
// Above this, the kernel may prefer the JVM as its victim: the child's score is 1000, but its RSS is smaller.
constexpr int64_t kMaxSafeOomScoreAdjustment = 500;

bool is_requested(SnapshotTrigger trigger) {
  return trigger == SnapshotTrigger::kRequest || trigger == SnapshotTrigger::kDumpRequest;
}

bool allows_long_pause(SnapshotTrigger trigger) {
  return is_requested(trigger) || trigger == SnapshotTrigger::kExiting;
}

SnapshotPlan skip_snapshot(std::string reason) { return {.reason = std::move(reason)}; }

// Fails if any child process is unsafe, even one that does not read the heap.
Result<> check_child_allowed(const SnapshotConditions& conditions) {
  if (!conditions.seccomp_proof && conditions.mode != SnapshotMode::kOn) {
    return make_error("{}; set snapshot=on if fork is allowed", conditions.seccomp_proof.error());
  }
  // The maximum heap size covers the child's own mappings, and the heap that the JVM may commit meanwhile.
  const int64_t required_bytes = conditions.footprint.private_mapped_bytes + conditions.max_heap_bytes;
  if (const auto available = conditions.footprint.commit_available_bytes; available && *available < required_bytes) {
    return make_error("with vm.overcommit_memory=2, a fork needs {} below CommitLimit; {} available",
                      format_bytes(required_bytes), format_bytes(std::max<int64_t>(*available, 0)));
  }
  return {};
}

Result<> check_automatic_fork(const SnapshotConditions& conditions, Duration pause) {
  const ForkFootprint& footprint = conditions.footprint;
  if (pause >= kMaxAutomaticPause) {
    return make_error(
        "a heap snapshot would pause the application for about {} ({}, about {}, {} of page tables{}{}); the limit is "
        "{} "
        "unless it is requested with `jvmwatch heap`",
        format_duration(pause), format_count(conditions.stacks.thread_count, "thread"),
        format_count(conditions.stacks.frame_count, "stack frame"), format_bytes(footprint.page_table_bytes),
        conditions.zgc_used_bytes > 0 ? ", " + format_bytes(conditions.zgc_used_bytes) + " of heap to copy" : "",
        conditions.previous_pause ? ", previous pause " + format_duration(conditions.previous_pause->measured) : "",
        format_duration(kMaxAutomaticPause));
  }
  if (footprint.hugetlb_bytes > 0) {
    return make_error("after a fork, writes to {} of hugetlb pages would need copies from the huge page pool",
                      format_bytes(footprint.hugetlb_bytes));
  }
  if (footprint.transparent_huge_bytes > kMaxSplitHugePageBytes) {
    return make_error(
        "a fork would split up to {} of transparent huge pages and slow the application; the limit is {} unless a "
        "snapshot is requested with `jvmwatch heap`",
        format_bytes(footprint.transparent_huge_bytes), format_bytes(kMaxSplitHugePageBytes));
  }
  return {};
}

// While the child lives, each page that the JVM writes is copied. A third is typical, and the child is killed if there
// are more. That can come too late, so all pages are counted if an OOM kill could hit the JVM.
int64_t estimate_copied_bytes(const SnapshotConditions& conditions) {
  const ForkFootprint& footprint = conditions.footprint;
  if (conditions.headroom.is_oom_fatal_to_group || footprint.oom_score_adjustment > kMaxSafeOomScoreAdjustment) {
    return footprint.anonymous_bytes;
  }
  return std::max(footprint.anonymous_bytes / 3, footprint.transparent_huge_bytes);
}

SnapshotPlan plan_fork(const SnapshotConditions& conditions) {
  const ForkFootprint& footprint = conditions.footprint;
  const Duration fork_pause =
      correct_pause(model_fork_pause(conditions.stacks, footprint.page_table_bytes), conditions.previous_pause);
  const Duration pause = fork_pause + model_copy_pause(conditions.zgc_used_bytes);
  const bool may_block = allows_long_pause(conditions.trigger);
  if (!may_block) {
    if (const Result<> allowed = check_automatic_fork(conditions, pause); !allowed)
      return skip_snapshot(allowed.error());
  }

  const int64_t barrier_bytes =
      conditions.stacks.has_escape_barrier ? conditions.stacks.frame_count * kEscapeBarrierBytesPerFrame : 0;
  const int64_t overhead_bytes = ChildProcess::kReserveBytes + barrier_bytes + footprint.page_table_bytes;
  const int64_t private_bytes = footprint.anonymous_bytes + footprint.hugetlb_bytes + conditions.zgc_used_bytes;
  const int64_t bitmap_bytes = private_bytes / 20 + int64_t{8 * kMiB};
  const int64_t copied_bytes = estimate_copied_bytes(conditions) + conditions.zgc_used_bytes;
  const int64_t blocking_bytes = overhead_bytes + bitmap_bytes;
  const int64_t concurrent_bytes = blocking_bytes + copied_bytes + private_bytes / 8;
  const int64_t available_bytes = conditions.headroom.available_bytes;

  if (available_bytes >= concurrent_bytes && footprint.hugetlb_bytes == 0 && !conditions.has_child_run_out_of_memory) {
    const int64_t child_bytes = available_bytes - overhead_bytes - copied_bytes;
    return {SnapshotMethod::kFork, pause, child_bytes, child_bytes - bitmap_bytes, conditions.zgc_used_bytes};
  }
  if (may_block && available_bytes >= blocking_bytes) {
    const int64_t child_bytes = available_bytes - overhead_bytes;
    return {SnapshotMethod::kBlockingFork, fork_pause + model_analysis_time(conditions.heap_used_bytes), child_bytes,
            child_bytes - bitmap_bytes};
  }
  if (available_bytes >= concurrent_bytes) return skip_snapshot("the analysis process ran out of memory");
  return skip_snapshot(std::format(
      "a heap snapshot needs {} of free memory{}; {} available ({})",
      format_bytes(may_block ? blocking_bytes : concurrent_bytes),
      !may_block && conditions.headroom.is_oom_fatal_to_group ? " in a cgroup that an OOM kill ends as a whole" : "",
      format_bytes(std::max<int64_t>(available_bytes, 0)), conditions.headroom.limit_name));
}

}  // namespace

Result<> check_snapshot_enabled(const SnapshotConditions& conditions) {
  if (is_requested(conditions.trigger)) return {};
  if (conditions.mode == SnapshotMode::kOff) return make_error("automatic heap snapshots are disabled by snapshot=off");
  if (conditions.trigger == SnapshotTrigger::kEarlyWarning && !conditions.is_leak_established) {
    return make_error("a warning takes a heap snapshot only once the samples have established a leak");
  }
  return {};
}

SnapshotPlan choose_snapshot_plan(const SnapshotConditions& conditions) {
  if (const Result<> enabled = check_snapshot_enabled(conditions); !enabled) return skip_snapshot(enabled.error());
  const Result<> child_allowed = check_child_allowed(conditions);
  SnapshotPlan dump{child_allowed ? SnapshotMethod::kDump : SnapshotMethod::kInProcessDump,
                    model_dump_pause(conditions.heap_used_bytes)};
  if (conditions.trigger == SnapshotTrigger::kDumpRequest) return dump;

  const bool is_exiting = conditions.trigger == SnapshotTrigger::kExiting;
  // Neither a dump nor the search for roots can be interrupted, so either could delay the exit beyond its deadline.
  const auto format_timeout = [&](Duration pause) {
    return std::format("would take about {}, and the JVM exits in {}", format_duration(pause),
                       format_duration(conditions.timeout));
  };
  if (child_allowed && !conditions.heap_error) {
    const Duration pause = model_fork_pause(conditions.stacks, conditions.footprint.page_table_bytes);
    if (is_exiting && pause > conditions.timeout) return skip_snapshot("a heap snapshot " + format_timeout(pause));
    return plan_fork(conditions);
  }
  const std::string& reason = conditions.heap_error ? *conditions.heap_error : child_allowed.error();
  if (conditions.trigger == SnapshotTrigger::kRequest) return {.method = SnapshotMethod::kNeedsDump, .reason = reason};
  if (!is_exiting) return skip_snapshot(reason);
  if (dump.expected_pause <= conditions.timeout) return dump;
  return skip_snapshot(std::format("{}; a heap dump {}", reason, format_timeout(dump.expected_pause)));
}

}  // namespace jvmwatch
