#pragma once

#include <functional>
#include <mutex>
#include <stop_token>

#include "agent/events/gc_monitor.h"
#include "agent/mbeans/config_file.h"
#include "agent/mbeans/mbean_collector.h"
#include "os/condition_variable.h"

namespace jvmwatch {

// Reads the MBeans on an attached thread when a scrape or a push requests them. A requester never enters the JVM, and
// waits only while the read makes progress. Never destroyed.
class MbeanService {
 public:
  using SnapshotCallback = std::function<void(const MbeanSnapshot&)>;

  // Loads the configuration. An empty `path` selects the default format.
  explicit MbeanService(const std::string& path);

  bool has_valid_config();

  // Must be called on a Java thread.
  void start(const Jvm& jvm, const HeapPools& heap_pools, const GcMonitor& gc_monitor);

  // Returns values that were read for this call, or the last ones if the read is blocked or slow.
  // `is_exiting` shortens the wait, so that the final push meets the exit deadline.
  MbeanSnapshot collect_snapshot(bool is_exiting = false);

  // As collect_snapshot(), but returns immediately. `callback` runs on another thread.
  void request_snapshot(SnapshotCallback callback);

 private:
  void start_reader_locked(uint64_t blocked_step);
  void run_reader(JNIEnv* jni, CallMonitor& monitor);
  void read_snapshot(JNIEnv* jni, CallMonitor& monitor);
  void run_waiter();
  void record_config_state_locked();
  bool replace_blocked_reader_locked(MonotonicTime now);
  Duration get_step_duration_locked(MonotonicTime now);
  bool can_allocate() const;

  const MonotonicTime creation_time_ = MonotonicClock::now();
  const Jvm* jvm_ = nullptr;
  const HeapPools* heap_pools_ = nullptr;
  const GcMonitor* gc_monitor_ = nullptr;

  std::atomic<int64_t> full_gc_count_ = 0;  // At the end of the last read

  // Only the current reading thread uses these.
  MbeanConfigFile config_file_;
  MbeanCollector collector_;

  std::mutex mutex_;  // FeatureRegistry may be locked while this is held
  ConditionVariable read_requested_;
  ConditionVariable read_finished_;
  ConditionVariable callback_added_;
  MbeanSnapshot snapshot_;
  std::shared_ptr<CallMonitor> monitor_;  // Of the current reading thread; null if there is none
  std::vector<std::shared_ptr<const CallMonitor>> abandoned_monitors_;
  std::optional<MonotonicTime> request_time_;  // Present until the requested read has finished
  uint64_t read_count_ = 0;
  uint64_t observed_step_ = 0;
  MonotonicTime observed_step_time_;
  std::vector<SnapshotCallback> callbacks_;
};

}  // namespace jvmwatch
