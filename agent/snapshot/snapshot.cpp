#include "agent/snapshot/snapshot.h"

#include <atomic>
#include <mutex>
#include <thread>

#include "agent/jvm/jni_support.h"
#include "agent/snapshot/dump_snapshot.h"
#include "agent/snapshot/fork_snapshot.h"
#include "agent/snapshot/stack_estimate.h"
#include "base/error.h"
#include "os/cgroup.h"
#include "os/child_process.h"
#include "os/seccomp.h"

namespace jvmwatch {
namespace {

using SnapshotResult = std::expected<v1::HeapAnalysis, NeedsDump>;

std::atomic<const HeapDumpAnalyzer*> dump_analyzer = nullptr;

// Exclusive snapshot lock; throws if not acquired by `deadline`, or if the calling thread already holds it.
class SnapshotLock {
 public:
  SnapshotLock(JNIEnv* jni, MonotonicTime deadline) {
    for (JNIEnv* current = nullptr; !owner_.compare_exchange_strong(current, jni); current = nullptr) {
      if (current == jni || MonotonicClock::now() >= deadline) throw_error("another heap snapshot is in progress");
      std::this_thread::sleep_for(5ms);
    }
  }
  SnapshotLock(const SnapshotLock&) = delete;
  ~SnapshotLock() { owner_ = nullptr; }

 private:
  static inline std::atomic<JNIEnv*> owner_ = nullptr;
};

// What earlier events contribute to the policy's input.
struct SnapshotHistory {
  std::optional<SeccompStatus> seccomp_at_start;
  std::optional<PauseMeasurement> previous_pause;
};

std::mutex history_mutex;  // A leaf lock
SnapshotHistory snapshot_history;

SnapshotHistory copy_snapshot_history() {
  const std::lock_guard lock(history_mutex);
  return snapshot_history;
}

void record_pause(const SnapshotConditions& conditions, Duration measured) {
  const std::lock_guard lock(history_mutex);
  snapshot_history.previous_pause = {model_fork_pause(conditions.stacks, conditions.footprint.page_table_bytes),
                                     measured};
}

SnapshotConditions make_conditions(const SnapshotOptions& options) {
  return {.trigger = options.trigger,
          .mode = options.mode,
          .is_leak_established = options.is_leak_established,
          .timeout = options.timeout,
          .heap_used_bytes = options.heap_used_bytes};
}

void read_memory_conditions(const Jvm& jvm, SnapshotConditions& conditions) {
  conditions.footprint = read_fork_footprint(jvm.structs.is_flag_enabled("UseTransparentHugePages"));
  conditions.headroom = read_memory_headroom();
  conditions.max_heap_bytes = jvm.get_max_heap_bytes();
  if (jvm.get_collector() == v1::COLLECTOR_ZGC) conditions.zgc_used_bytes = HeapPools(jvm, {}).read_used_bytes();
  if (conditions.heap_used_bytes == 0) {
    conditions.heap_used_bytes =
        std::min(conditions.footprint.resident_bytes + conditions.footprint.hugetlb_bytes, conditions.max_heap_bytes);
  }
}

// Returns the heap's layout if a child process can read the heap.
std::optional<HeapLayout> read_conditions(const Jvm& jvm, JNIEnv* jni, SnapshotConditions& conditions) {
  const SnapshotHistory history = copy_snapshot_history();
  conditions.previous_pause = history.previous_pause;
  conditions.seccomp_proof = prove_fork_allowed(read_seccomp_evidence(history.seccomp_at_start));
  read_memory_conditions(jvm, conditions);
  if (conditions.trigger == SnapshotTrigger::kDumpRequest) return std::nullopt;
  Result<HeapLayout> layout = read_heap_layout(jvm);
  if (!layout) {
    conditions.heap_error = layout.error();
    return std::nullopt;
  }
  conditions.stacks = estimate_stack_totals(jvm, jni);
  return *layout;
}

// ZGC's used pages are mostly garbage at times, and all of them are copied during the pause. Its collection is
// concurrent.
void collect_zgc_garbage(const Jvm& jvm, SnapshotConditions& conditions) {
  constexpr int64_t kMinUsedBytes = 256 * kMiB;
  if (conditions.trigger != SnapshotTrigger::kRequest || conditions.zgc_used_bytes < kMinUsedBytes) return;
  check_jvmti(jvm.jvmti->ForceGarbageCollection(), "ForceGarbageCollection");
  read_memory_conditions(jvm, conditions);
}

// ZGC's phase may differ at the next attempt. A rejection after the heap was copied has cost a whole pause.
bool should_repeat_zgc_fork(SnapshotTrigger trigger, const ForkError& error, int rejection_count) {
  constexpr int kMaxCheapRejections = 20, kMaxCostlyRejections = 2;
  const bool is_cheap =
      !error.is_heap_captured && (trigger == SnapshotTrigger::kRequest || trigger == SnapshotTrigger::kExiting);
  return rejection_count < (is_cheap ? kMaxCheapRejections : kMaxCostlyRejections);
}

// A failed fork updates the conditions, and the policy then chooses again.
SnapshotResult run_snapshot(const Jvm& jvm, JNIEnv* jni, const SnapshotOptions& options, MonotonicTime deadline) {
  SnapshotConditions conditions = make_conditions(options);
  std::optional<ForkAnalyzer> fork_analyzer;
  if (auto layout = read_conditions(jvm, jni, conditions)) fork_analyzer.emplace(jvm, *layout);
  if (fork_analyzer) collect_zgc_garbage(jvm, conditions);
  for (int rejection_count = 0;;) {
    conditions.timeout = std::max<Duration>(deadline - MonotonicClock::now(), 0s);
    const SnapshotPlan plan = choose_snapshot_plan(conditions);
    if (plan.method == SnapshotMethod::kSkip) throw_error("{}", plan.reason);
    if (plan.method == SnapshotMethod::kNeedsDump) return std::unexpected(NeedsDump{plan.reason});
    if (plan.method == SnapshotMethod::kDump || plan.method == SnapshotMethod::kInProcessDump) {
      if (dump_analyzer == nullptr) throw_error("heap dumps are unavailable: prepare_heap_snapshots did not complete");
      return dump_analyzer.load()->analyze_heap(jvm, jni, options.samples, plan.method, conditions.heap_used_bytes,
                                                deadline, options.query);
    }
    auto analysis = fork_analyzer->analyze_heap(jni, options, plan, deadline);
    record_pause(conditions, fork_analyzer->get_pause_cpu_time());
    if (analysis) return std::move(*analysis);
    const ForkError& error = analysis.error();
    if (error.outcome == ChildProcess::Outcome::kRejected) {
      if (jvm.get_collector() == v1::COLLECTOR_ZGC &&
          should_repeat_zgc_fork(options.trigger, error, ++rejection_count)) {
        std::this_thread::sleep_for(std::min<Duration>(rejection_count * 20ms, conditions.timeout / 16));
      } else {
        conditions.heap_error = error.message;
      }
    } else if (error.outcome == ChildProcess::Outcome::kOutOfMemory && plan.method == SnapshotMethod::kFork &&
               !(options.hprof_output && error.is_heap_captured)) {  // Part of the dump may have been sent
      conditions.has_child_run_out_of_memory = true;
    } else {
      throw_error("{}", error.message);
    }
    read_memory_conditions(jvm, conditions);
  }
}

}  // namespace

void prepare_heap_snapshots(JNIEnv* jni) {
  const auto seccomp_status = read_thread_seccomp_status();
  {
    const std::lock_guard lock(history_mutex);
    snapshot_history.seccomp_at_start = seccomp_status;
  }
  dump_analyzer = new HeapDumpAnalyzer(jni);
}

void remove_abandoned_heap_dumps() {
  if (const HeapDumpAnalyzer* analyzer = dump_analyzer) analyzer->remove_abandoned_dumps();
}

Duration predict_snapshot_pause(const Jvm& jvm, JNIEnv* jni, const SnapshotOptions& options) {
  SnapshotConditions conditions = make_conditions(options);
  read_conditions(jvm, jni, conditions);
  return choose_snapshot_plan(conditions).expected_pause;
}

SnapshotResult take_heap_snapshot(const Jvm& jvm, JNIEnv* jni, const SnapshotOptions& options) {
  if (const Result<> enabled = check_snapshot_enabled(make_conditions(options)); !enabled)
    throw_error("{}", enabled.error());
  const MonotonicTime deadline = MonotonicClock::now() + options.timeout;
  const SnapshotLock lock(jni, options.trigger == SnapshotTrigger::kEarlyWarning ? MonotonicTime() : deadline);
  const UnixTime unix_time = UnixClock::now();
  const MonotonicTime start_time = MonotonicClock::now();
  SnapshotResult analysis = run_snapshot(jvm, jni, options, deadline);
  if (analysis) {
    analysis->set_time_unix_nanos(to_nanos(unix_time));
    analysis->set_analysis_nanos(to_nanos(MonotonicClock::now() - start_time));
  }
  return analysis;
}

}  // namespace jvmwatch
