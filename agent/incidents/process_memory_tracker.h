#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "agent/hotspot/heap_pools.h"
#include "agent/incidents/shared_history.h"
#include "agent/metrics/memory_breakdown_poller.h"
#include "analysis/flags/flag_findings.h"

namespace jvmwatch {

// Maintains the process's memory breakdown, and the flag findings that depend on it. Thread-safe. No mutex is held
// across a call into the JVM. `mutex_` is held while procfs is read, and is taken before the history's.
class ProcessMemoryTracker {
 public:
  struct State {
    v1::MemoryAccount breakdown;
    CgroupStats cgroup_stats;
    std::vector<v1::Finding> findings;
  };

  explicit ProcessMemoryTracker(const Jvm& jvm) : jvm_(jvm), poller_(jvm) {}

  // Logs the flags that will get the JVM killed or its heap dump lost.
  void review_flags(JNIEnv* jni, const HeapPools& heap_pools);

  // Call once a second. Refreshes the breakdown if that is due, and adds the native usage to `history`. Returns the
  // breakdown if it is new since the last call. Does nothing if a report holds the mutex.
  std::optional<v1::MemoryAccount> try_poll_breakdown(const v1::Sample& sample, SharedHistory& history);

  // Receives the next values of the memory in use outside the JVM's pools.
  using NativeUsageSink = std::function<void(int64_t bytes)>;

  // A refresh postpones the next poll, so `add_native_usage` must also add to the shared history.
  void refresh_breakdown(const v1::Sample& sample, const NativeUsageSink& add_native_usage);

  // Returns the last published values, and does not wait for a refresh.
  State copy_state() const;

 private:
  void refresh_heap_dump_locked();
  void refresh_breakdown_locked(const v1::Sample& sample, const NativeUsageSink& add_native_usage);
  void update_findings_locked();
  void publish_state_locked();

  const Jvm& jvm_;
  std::mutex mutex_;
  MemoryBreakdownPoller poller_;
  std::optional<FlagTable> flags_;
  std::optional<HeapDumpSettings> heap_dump_settings_;
  std::optional<HeapDumpTarget> heap_dump_target_;  // As of start-up, or of the last change of the settings
  std::vector<v1::Finding> findings_;
  std::set<std::string> logged_finding_ids_;
  bool has_new_breakdown_ = false;
  MonotonicTime refresh_time_;
  int64_t polled_resident_bytes_ = 0;  // At the last try_poll_breakdown()

  mutable std::mutex state_mutex_;  // Leaf lock
  State state_;
};

}  // namespace jvmwatch
