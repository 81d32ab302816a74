#include "analysis/threads/thread_groups.h"

#include <algorithm>
#include <format>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace jvmwatch {
namespace {

// A lower CPU load is an incidental wakeup.
constexpr double kMinBusyCores = 0.05;

using ThreadFilter = bool (*)(const ParsedThread&);

void add_deadlocks(const ParsedDump& dump, const std::vector<size_t>& blockers, ThreadFilter is_selected,
                   v1::ThreadDump& result) {
  for (const std::vector<size_t>& cycle : find_cycles(blockers)) {
    if (std::ranges::none_of(cycle, [&](size_t index) { return is_selected(dump.threads[index]); })) continue;
    v1::Deadlock& deadlock = *result.add_deadlocks();
    for (const size_t index : cycle) add_to_group(dump.threads[index], *deadlock.add_members());
  }
}

void add_contended_locks(const ParsedDump& dump, const std::vector<size_t>& blockers, ThreadFilter is_selected,
                         v1::ThreadDump& result) {
  std::unordered_map<std::string_view, v1::ContendedLock*> locks;
  for (size_t i = 0; i < blockers.size(); ++i) {
    const v1::DumpedThread& waiter = dump.threads[i].thread;
    if (!waiter.has_awaits() || !is_selected(dump.threads[i])) continue;
    v1::ContendedLock*& lock = locks[waiter.awaits().address()];
    if (lock == nullptr) {
      lock = result.add_contended_locks();
      *lock->mutable_lock() = waiter.awaits();
      lock->mutable_lock()->clear_frame();
      if (blockers[i] != kNoThread) add_to_group(dump.threads[blockers[i]], *lock->mutable_owner());
    }
    lock->add_waiters(waiter.name().empty() ? std::format("#{}", waiter.java_id()) : waiter.name());
  }
}

void add_groups(const ParsedDump& dump, ThreadFilter is_selected, v1::ThreadDump& result) {
  std::map<std::tuple<const FrameList*, v1::ThreadState, bool>, v1::StackGroup*> groups;
  for (const ParsedThread& thread : dump.threads) {
    if (!is_selected(thread)) continue;
    if (!thread.is_java) {
      *result.add_vm_threads() = thread.thread;
      continue;
    }
    v1::StackGroup*& group = groups[{thread.frames.get(), thread.state, thread.thread.virtual_thread()}];
    if (group == nullptr) group = result.add_groups();
    add_to_group(thread, *group);
  }
}

template <typename Message, typename Key>
void sort_descending(google::protobuf::RepeatedPtrField<Message>& messages, Key get_key) {
  std::stable_sort(messages.pointer_begin(), messages.pointer_end(),
                   [&](const Message* a, const Message* b) { return get_key(*a) > get_key(*b); });
}

void add_selected_threads(const ParsedDump& dump, ThreadFilter is_selected, v1::ThreadDump& result) {
  const std::vector<size_t> blockers = find_blockers(dump);
  add_deadlocks(dump, blockers, is_selected, result);
  add_contended_locks(dump, blockers, is_selected, result);
  add_groups(dump, is_selected, result);

  const auto get_cpu_key = [](const v1::DumpedThread& thread) {
    return std::tuple(thread.cpu_load(), thread.cpu_nanos(), -thread.os_id(), ~thread.java_id());
  };
  for (v1::StackGroup& group : *result.mutable_groups()) sort_descending(*group.mutable_threads(), get_cpu_key);
  sort_descending(*result.mutable_vm_threads(), get_cpu_key);
  sort_descending(*result.mutable_contended_locks(), [](const auto& lock) { return lock.waiters_size(); });
  sort_descending(*result.mutable_groups(), [](const v1::StackGroup& group) {
    return std::tuple(group.cpu_load() >= kMinBusyCores ? group.cpu_load() : 0, group.threads(0).has_awaits(),
                      !group.frames().empty(), group.threads_size(), -group.threads(0).os_id());
  });
}

}  // namespace

void add_to_group(const ParsedThread& thread, v1::StackGroup& group) {
  if (group.threads().empty()) {
    group.set_state(thread.state);
    group.mutable_frames()->Add(thread.frames->begin(), thread.frames->end());
  }
  *group.add_threads() = thread.thread;
  group.set_cpu_load(group.cpu_load() + thread.thread.cpu_load());
}

std::vector<size_t> find_blockers(const ParsedDump& dump) {
  const auto& threads = dump.threads;
  // An object's monitor and its java.util.concurrent state are separate locks.
  std::map<std::pair<bool, std::string_view>, size_t> owners;
  std::unordered_map<std::string_view, size_t> waiter_by_name;
  for (size_t i = 0; i < threads.size(); ++i) {
    const v1::DumpedThread& thread = threads[i].thread;
    for (const v1::Lock& lock : thread.holds()) owners[{lock.has_frame(), lock.address()}] = i;
    if (!thread.has_awaits()) continue;
    if (const auto [entry, is_new] = waiter_by_name.emplace(thread.name(), i); !is_new) entry->second = kNoThread;
  }
  std::unordered_map<int64_t, size_t> index_by_id;
  for (size_t i = 0; i < threads.size(); ++i) index_by_id.emplace(threads[i].thread.java_id(), i);
  const auto get_lock_key = [&](size_t i) {
    return std::pair<bool, std::string_view>(threads[i].is_waiting_for_monitor, threads[i].thread.awaits().address());
  };
  for (const auto& [waiter_name, owner_name] : dump.owner_by_waiter) {
    const auto waiter = waiter_by_name.find(waiter_name), owner = waiter_by_name.find(owner_name);
    if (waiter == waiter_by_name.end() || owner == waiter_by_name.end()) continue;
    if (waiter->second != kNoThread && owner->second != kNoThread) {
      owners.emplace(get_lock_key(waiter->second), owner->second);
    }
  }
  for (size_t i = 0; i < threads.size(); ++i) {
    const auto owner = index_by_id.find(threads[i].lock_owner_id);
    if (threads[i].lock_owner_id != 0 && owner != index_by_id.end() && threads[i].thread.has_awaits()) {
      owners.emplace(get_lock_key(i), owner->second);
    }
  }
  std::vector<size_t> blockers(threads.size(), kNoThread);
  for (size_t i = 0; i < threads.size(); ++i) {
    const auto owner = threads[i].thread.has_awaits() ? owners.find(get_lock_key(i)) : owners.end();
    // Monitors are reentrant: a thread that appears to wait for its own monitor has just acquired it.
    if (owner != owners.end() && (owner->second != i || !threads[i].is_waiting_for_monitor)) {
      blockers[i] = owner->second;
    }
  }
  return blockers;
}

std::vector<std::vector<size_t>> find_cycles(const std::vector<size_t>& blockers) {
  std::vector<std::vector<size_t>> cycles;
  std::vector<size_t> search_start(blockers.size(), kNoThread);
  for (size_t start = 0; start < blockers.size(); ++start) {
    size_t index = start;
    for (; index != kNoThread && search_start[index] == kNoThread; index = blockers[index]) search_start[index] = start;
    if (index == kNoThread || search_start[index] != start) continue;
    std::vector<size_t>& cycle = cycles.emplace_back();
    do {
      cycle.push_back(index);
      index = blockers[index];
    } while (index != cycle.front());
  }
  return cycles;
}

v1::ThreadDump group_threads(const ParsedDump& dump) {
  v1::ThreadDump result;
  add_selected_threads(dump, [](const ParsedThread&) { return true; }, result);
  if (result.deadlocks().empty() && !dump.owner_by_waiter.empty()) {
    result.set_incomplete(true);
    result.add_notes(
        std::format("The JVM reports a deadlock that involves \"{}\"; --locks, or jstack -l, may show its cycle.",
                    dump.owner_by_waiter.begin()->first));
  }
  return result;
}

void add_virtual_threads(const ParsedDump& dump, v1::ThreadDump& result) {
  add_selected_threads(dump, [](const ParsedThread& thread) { return thread.thread.virtual_thread(); }, result);
}

}  // namespace jvmwatch
