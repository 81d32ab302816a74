#include "analysis/threads/stuck_threads.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analysis/threads/thread_activity.h"
#include "analysis/threads/thread_groups.h"

namespace jvmwatch {
namespace {

// A thread that uses no more CPU time than this, plus this share of the interval, has only woken up spuriously.
constexpr Duration kMaxIdleCpuTime = 1ms;
constexpr double kMaxIdleCores = 0.0002;
// A thread that waits for a monitor spins at first, and rechecks the monitor every second.
constexpr int kLockCpuFactor = 20;
// Below this, a running thread mostly waits elsewhere, and its equal stacks are a coincidence.
constexpr double kMinSpinningCores = 0.01;
// Without proof by CPU times, a stack must repeat in so many dumps, or in all.
constexpr size_t kMinUnconfirmedDumps = 3;

// JDK 7 prints no Java id. 0 if there is neither.
int64_t get_thread_key(const ParsedThread& thread) {
  return thread.thread.java_id() != 0 ? thread.thread.java_id() : -int64_t{thread.thread.os_id()};
}

class IndexedDump {
 public:
  explicit IndexedDump(const ParsedDump& dump) : dump_(dump), blockers_(find_blockers(dump)) {
    for (const ParsedThread& thread : dump.threads) {
      if (get_thread_key(thread) != 0) threads_.emplace(get_thread_key(thread), &thread);
    }
  }

  const ParsedThread* find_same_thread(const ParsedThread& other) const {
    const auto found = threads_.find(get_thread_key(other));
    return found == threads_.end() ? nullptr : found->second;
  }

  // Of the lock that `thread`, which is in this dump, waits for. 0 if unknown.
  int64_t get_owner_key(const ParsedThread& thread) const {
    const size_t index = blockers_[&thread - dump_.threads.data()];
    return index == kNoThread ? 0 : get_thread_key(dump_.threads[index]);
  }

  const std::vector<size_t>& get_blockers() const { return blockers_; }

 private:
  const ParsedDump& dump_;
  std::vector<size_t> blockers_;
  std::unordered_map<int64_t, const ParsedThread*> threads_;
};

std::optional<Duration> get_cpu_increase(const ParsedThread& earlier, const ParsedThread& later) {
  if (!earlier.thread.has_cpu_nanos() || !later.thread.has_cpu_nanos()) return std::nullopt;
  return from_nanos(later.thread.cpu_nanos() - earlier.thread.cpu_nanos());
}

// A thread of the last dump, followed back through the earlier ones.
struct Candidate {
  const ParsedThread* thread = nullptr;
  ThreadActivity activity;
  const ParsedThread* oldest_match = nullptr;  // Null once an earlier dump has shown progress
  int64_t owner_key = 0;
  size_t dump_count = 1;
  bool is_deadlocked = false;
  bool has_cpu_times = true;
  bool is_spinning = false;
};

// Returns whether `earlier` shows the thread at the same point as the candidate's oldest match.
bool extend_candidate(Candidate& candidate, const ParsedThread& earlier, int64_t owner_key, Seconds interval) {
  const ParsedThread& later = *candidate.oldest_match;
  const bool is_lock_wait = later.thread.has_awaits();
  const bool can_spin = !is_lock_wait && candidate.activity.kind == ThreadActivity::Kind::kRunning;
  if (earlier.state != later.state || earlier.thread.has_awaits() != is_lock_wait) return false;
  if (earlier.frames != later.frames && !(can_spin && is_in_same_method(*earlier.frames, *later.frames))) return false;

  const std::optional<Duration> cpu_time = get_cpu_increase(earlier, later);
  if (!cpu_time) {
    if (owner_key != candidate.owner_key) return false;
    candidate.has_cpu_times = false;
    candidate.is_spinning = can_spin && later.state == v1::THREAD_STATE_RUNNABLE;
    return true;
  }
  if (*cpu_time <= (kMaxIdleCpuTime + kMaxIdleCores * interval) * (is_lock_wait ? kLockCpuFactor : 1)) {
    return earlier.frames == later.frames;
  }
  if (!can_spin || *cpu_time < kMinSpinningCores * interval) return false;
  candidate.is_spinning = true;
  return true;
}

v1::StuckReason get_stuck_reason(const Candidate& candidate) {
  if (candidate.is_deadlocked) return v1::STUCK_REASON_DEADLOCK;
  if (candidate.thread->thread.has_awaits()) return v1::STUCK_REASON_LOCK;
  if (candidate.is_spinning) return v1::STUCK_REASON_BUSY;
  if (candidate.activity.kind == ThreadActivity::Kind::kBlocking) return v1::STUCK_REASON_IO;
  // Without a state, a Java frame may be running or waiting for a monitor.
  const bool is_running = candidate.activity.kind == ThreadActivity::Kind::kRunning;
  return is_running && !candidate.has_cpu_times ? v1::STUCK_REASON_UNKNOWN : v1::STUCK_REASON_WAITING;
}

std::vector<Candidate> list_candidates(const ParsedDump& dump) {
  const IndexedDump index(dump);
  std::unordered_map<const FrameList*, ThreadActivity> activities;
  std::vector<Candidate> candidates;
  candidates.reserve(dump.threads.size());
  for (const ParsedThread& thread : dump.threads) {
    const auto [activity, is_new] = activities.try_emplace(thread.frames.get());
    if (is_new) activity->second = classify_stack(*thread.frames);
    candidates.push_back({.thread = &thread,
                          .activity = activity->second,
                          .oldest_match = &thread,
                          .owner_key = index.get_owner_key(thread)});
  }
  for (const std::vector<size_t>& cycle : find_cycles(index.get_blockers())) {
    for (const size_t member : cycle) candidates[member].is_deadlocked = true;
  }
  return candidates;
}

void follow_candidates(std::span<const ParsedDump> dumps, std::vector<Candidate>& candidates) {
  for (size_t i = dumps.size() - 1; i-- > 0;) {
    const IndexedDump index(dumps[i]);
    const Duration interval = get_dump_interval(dumps[i], dumps[i + 1]).value_or(Duration());
    bool has_match = false;
    for (Candidate& candidate : candidates) {
      if (candidate.oldest_match == nullptr) continue;
      const ParsedThread* earlier = index.find_same_thread(*candidate.thread);
      const bool is_same =
          earlier != nullptr && extend_candidate(candidate, *earlier, index.get_owner_key(*earlier), interval);
      candidate.oldest_match = is_same ? earlier : nullptr;
      candidate.dump_count += is_same ? 1 : 0;
      has_match = has_match || is_same;
    }
    if (!has_match) return;
  }
}

// Waiting for a lock is a problem, and so is whatever its owner does meanwhile.
void raise_lock_risks(const ParsedDump& dump, std::vector<Candidate>& candidates) {
  const std::vector<size_t> blockers = find_blockers(dump);
  const FrameList unknown_stack;
  for (size_t i = 0; i < blockers.size(); ++i) {
    Candidate& waiter = candidates[i];
    if (!waiter.thread->thread.has_awaits() || waiter.dump_count == 1) continue;
    const FrameList& owner_stack = blockers[i] == kNoThread ? unknown_stack : *dump.threads[blockers[i]].frames;
    if (!waiter.is_deadlocked && is_follower(*waiter.thread->frames, owner_stack)) {
      waiter.activity.risk = ThreadActivity::Risk::kNone;
      continue;
    }
    waiter.activity.risk = ThreadActivity::Risk::kCertain;
    if (blockers[i] != kNoThread) candidates[blockers[i]].activity.risk = ThreadActivity::Risk::kCertain;
  }
}

}  // namespace

std::optional<Duration> get_dump_interval(const ParsedDump& earlier, const ParsedDump& later) {
  if (earlier.uptime && later.uptime) return *later.uptime - *earlier.uptime;
  if (earlier.time && later.time) return *later.time - *earlier.time;
  return std::nullopt;
}

void set_cpu_loads(const ParsedDump& earlier, ParsedDump& later) {
  const Seconds interval = get_dump_interval(earlier, later).value_or(Duration());
  if (interval <= 0s) return;
  const IndexedDump index(earlier);
  for (ParsedThread& thread : later.threads) {
    const ParsedThread* before = index.find_same_thread(thread);
    const std::optional<Duration> cpu_time = before != nullptr ? get_cpu_increase(*before, thread) : std::nullopt;
    if (cpu_time) thread.thread.set_cpu_load(std::clamp(*cpu_time / interval, 0.0, 1.0));
  }
}

void add_stuck_threads(std::span<const ParsedDump> dumps, v1::ThreadDump& result) {
  std::vector<Candidate> candidates = list_candidates(dumps.back());
  follow_candidates(dumps, candidates);
  raise_lock_risks(dumps.back(), candidates);

  std::map<std::tuple<const FrameList*, v1::StuckReason, size_t, bool>, v1::StuckGroup*> groups;
  for (const Candidate& candidate : candidates) {
    const ParsedThread& thread = *candidate.thread;
    const ThreadActivity::Risk risk = candidate.activity.risk;
    const bool is_confirmed = candidate.is_deadlocked || (risk == ThreadActivity::Risk::kCertain &&
                                                          candidate.has_cpu_times && !candidate.is_spinning);
    const size_t min_dump_count = is_confirmed ? 2 : std::min(kMinUnconfirmedDumps, dumps.size());
    if (risk == ThreadActivity::Risk::kNone || candidate.dump_count < min_dump_count) continue;

    const v1::StuckReason reason = get_stuck_reason(candidate);
    v1::StuckGroup*& group = groups[{thread.frames.get(), reason, candidate.dump_count, is_confirmed}];
    if (group == nullptr) {
      group = result.add_stuck();
      group->set_reason(reason);
      group->set_confirmed(is_confirmed);
      group->set_dump_count(static_cast<int32_t>(candidate.dump_count));
      const auto duration = get_dump_interval(dumps[dumps.size() - candidate.dump_count], dumps.back());
      if (duration) group->set_duration_nanos(to_nanos(*duration));
    }
    add_to_group(thread, *group->mutable_group());
  }
  // The threads that wait for a lock are the consequence of the others.
  const auto get_rank = [](const v1::StuckGroup* group) {
    return std::tuple(group->reason() == v1::STUCK_REASON_DEADLOCK, group->confirmed(),
                      group->reason() != v1::STUCK_REASON_LOCK, group->dump_count(), group->group().threads_size());
  };
  std::stable_sort(result.mutable_stuck()->pointer_begin(), result.mutable_stuck()->pointer_end(),
                   [&](const v1::StuckGroup* a, const v1::StuckGroup* b) { return get_rank(a) > get_rank(b); });
}

}  // namespace jvmwatch
