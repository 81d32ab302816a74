#include "agent/mbeans/mbean_service.h"

#include "agent/jvm/java_thread.h"
#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/native_thread.h"
#include "agent/runtime/shutdown.h"

namespace jvmwatch {
namespace {

constexpr Duration kReadTimeout = 1s;
constexpr Duration kFirstReadTimeout = 3s;  // That read matches the rules, and there are no values to fall back on
constexpr Duration kFirstStepTimeout = 1s;  // It also loads classes
constexpr Duration kExitReadTimeout = 250ms;
constexpr Duration kCallTimeout = 250ms;
constexpr Duration kStepTimeout = 500ms;  // Between two calls, where a safepoint can also stop the thread
constexpr Duration kMaxPauseWait = 50ms;
constexpr Duration kAbandonTimeout = 2s;
constexpr Duration kProgressInterval = 25ms;
constexpr size_t kMaxAbandonedThreadCount = 8;

// An attached thread has no context class loader, but getters may rely on that of an ordinary Java thread.
void set_context_class_loader(JNIEnv* jni) {
  const LocalFrame frame(jni);
  const auto call_static = [&](jclass type, const char* name, const char* signature) {
    jmethodID method = type != nullptr ? jni->GetStaticMethodID(type, name, signature) : nullptr;
    jobject result = method != nullptr ? jni->CallStaticObjectMethod(type, method) : nullptr;
    if (jni->ExceptionCheck()) jni->ExceptionClear();
    return result;
  };
  jclass thread_class = find_class(jni, "java/lang/Thread");
  jfieldID field = find_field(jni, thread_class, "contextClassLoader", "Ljava/lang/ClassLoader;");
  jobject thread = call_static(thread_class, "currentThread", "()Ljava/lang/Thread;");
  jobject loader =
      call_static(find_class(jni, "java/lang/ClassLoader"), "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
  if (thread != nullptr && field != nullptr) jni->SetObjectField(thread, field, loader);
}

}  // namespace

MbeanService::MbeanService(const std::string& path) : config_file_(path) {
  const std::lock_guard lock(mutex_);
  record_config_state_locked();
}

bool MbeanService::has_valid_config() {
  const std::lock_guard lock(mutex_);
  return snapshot_.has_rules;
}

void MbeanService::record_config_state_locked() {
  const MbeanConfig* config = config_file_.get_config().get();
  snapshot_.has_rules = config != nullptr;
  snapshot_.excludes_jvm_metrics = config != nullptr && config->excludes_jvm_metrics;
  if (config == nullptr) get_feature_registry().mark_unavailable(Feature::kMbeans, "the configuration is invalid");
}

void MbeanService::start(const Jvm& jvm, const HeapPools& heap_pools, const GcMonitor& gc_monitor) {
  const std::lock_guard lock(mutex_);
  jvm_ = &jvm;
  heap_pools_ = &heap_pools;
  gc_monitor_ = &gc_monitor;
  start_native_thread(Feature::kMbeans, [this] { run_waiter(); });
  monitor_ = std::make_shared<CallMonitor>();
  start_reader_locked(0);
}

// A read allocates megabytes of garbage, which must not be what exhausts the heap. A young collection is acceptable.
bool MbeanService::can_allocate() const {
  if (heap_pools_->is_still_exhausted()) return false;
  if (heap_pools_->read_used_bytes() < heap_pools_->get_max_bytes() / 8 * 7) return true;
  return heap_pools_->can_allocate() && gc_monitor_->get_full_gc_count() == full_gc_count_;
}

// The new thread takes over only once it is attached, so a failure to start or to attach it changes nothing.
void MbeanService::start_reader_locked(uint64_t blocked_step) {
  start_temporary_java_thread(*jvm_, Feature::kMbeans, [this, blocked_step, blocked_monitor = monitor_](JNIEnv* jni) {
    std::shared_ptr<CallMonitor> monitor = blocked_monitor;
    if (CallMonitor::is_in_call(blocked_step)) {
      const std::lock_guard lock(mutex_);
      if (!blocked_monitor->try_abandon(blocked_step)) return;
      abandoned_monitors_.push_back(blocked_monitor);
      monitor = monitor_ = std::make_shared<CallMonitor>();
    }
    if (monitor != blocked_monitor) collector_.suspend_current_mbean(blocked_monitor);
    try {
      run_reader(jni, *monitor);
    } catch (const JavaCallAbandoned&) {
      if (!get_shutdown_source().stop_requested()) return;
    }
    block_inside_jvm(*jvm_, jni);
  });
}

void MbeanService::run_reader(JNIEnv* jni, CallMonitor& monitor) {
  const std::stop_token stop_token = get_shutdown_source().get_token();
  const std::stop_callback wake_on_stop(stop_token, [this] {
    const std::lock_guard lock(mutex_);
    read_requested_.notify_all();
  });
  set_context_class_loader(jni);
  while (true) {
    std::unique_lock lock(mutex_);
    read_requested_.wait_until(lock, MonotonicTime::max(),
                               [&] { return request_time_ || stop_token.stop_requested(); });
    if (stop_token.stop_requested()) return;
    lock.unlock();
    try {
      read_snapshot(jni, monitor);
    } catch (const JavaCallAbandoned&) {
      throw;
    } catch (const std::exception& error) {
      if (can_allocate()) get_feature_registry().disable(Feature::kMbeans, error.what());
    }
    full_gc_count_ = gc_monitor_->get_full_gc_count();
    lock.lock();
    request_time_.reset();
    ++read_count_;
    read_finished_.notify_all();
  }
}

void MbeanService::read_snapshot(JNIEnv* jni, CallMonitor& monitor) {
  const MbeanConfigFile::ReloadResult reload_result = config_file_.reload();
  std::unique_lock lock(mutex_);
  if (reload_result == MbeanConfigFile::ReloadResult::kLoaded) ++snapshot_.reload_success_count;
  if (reload_result == MbeanConfigFile::ReloadResult::kInvalid) ++snapshot_.reload_failure_count;
  record_config_state_locked();
  const std::shared_ptr<const MbeanValues> previous = snapshot_.values;
  lock.unlock();

  const std::shared_ptr<const MbeanConfig> config = config_file_.get_config();
  if (!config || MonotonicClock::now() < creation_time_ + config->start_delay) return;
  std::optional<MbeanValues> values = collector_.read_values(jni, monitor, config, previous.get(), [this] {
    return can_allocate() && !get_shutdown_source().stop_requested();
  });
  if (!values) return;
  get_feature_registry().mark_recovered(Feature::kMbeans);
  auto published = std::make_shared<const MbeanValues>(std::move(*values));
  lock.lock();
  snapshot_.values = std::move(published);
}

Duration MbeanService::get_step_duration_locked(MonotonicTime now) {
  const uint64_t step = monitor_->get_step();
  if (std::exchange(observed_step_, step) != step) observed_step_time_ = now;
  return now - observed_step_time_;
}

// Only a later request does this, so a getter that is slow but faster than the scrape interval is still exported.
bool MbeanService::replace_blocked_reader_locked(MonotonicTime now) {
  if (get_step_duration_locked(now) < kAbandonTimeout || !CallMonitor::is_in_call(observed_step_)) return false;
  std::erase_if(abandoned_monitors_, [](const auto& monitor) { return monitor->has_abandoned_call_returned(); });
  if (abandoned_monitors_.size() >= kMaxAbandonedThreadCount || !can_allocate()) return false;
  if (gc_monitor_->get_current_pause_duration() > 0ns) return false;
  return run_feature(Feature::kMbeans, [&] { start_reader_locked(observed_step_); });
}

MbeanSnapshot MbeanService::collect_snapshot(bool is_exiting) {
  std::unique_lock lock(mutex_);
  if (!monitor_) return snapshot_;
  MonotonicTime now = MonotonicClock::now();
  if (!request_time_ || replace_blocked_reader_locked(now)) request_time_ = observed_step_time_ = now;
  read_requested_.notify_all();
  const bool has_series = snapshot_.values && !snapshot_.values->values.empty();
  const Duration timeout = is_exiting ? kExitReadTimeout : has_series ? kReadTimeout : kFirstReadTimeout;
  const MonotonicTime deadline = *request_time_ + timeout;
  const auto is_progressing = [&] {
    const Duration step_duration = get_step_duration_locked(now);
    const Duration step_timeout = CallMonitor::is_in_call(observed_step_) ? kCallTimeout : kStepTimeout;
    // The read itself causes young collections, so a short pause does not end the wait.
    return step_duration < (has_series ? step_timeout : kFirstStepTimeout) &&
           gc_monitor_->get_current_pause_duration() < kMaxPauseWait;
  };
  for (const uint64_t read_count = read_count_; read_count_ == read_count && is_progressing() && now < deadline;) {
    read_finished_.wait_until(lock, now + kProgressInterval, [&] { return read_count_ != read_count; });
    now = MonotonicClock::now();
  }
  return snapshot_;
}

void MbeanService::request_snapshot(SnapshotCallback callback) {
  std::unique_lock lock(mutex_);
  if (!monitor_) {
    lock.unlock();
    return callback(collect_snapshot());
  }
  callbacks_.push_back(std::move(callback));
  callback_added_.notify_all();
}

void MbeanService::run_waiter() {
  while (true) {
    std::unique_lock lock(mutex_);
    callback_added_.wait_until(lock, MonotonicTime::max(), [&] { return !callbacks_.empty(); });
    const std::vector<SnapshotCallback> callbacks = std::exchange(callbacks_, {});
    lock.unlock();
    run_feature(Feature::kMbeans, [&] {
      const MbeanSnapshot snapshot = collect_snapshot();
      for (const SnapshotCallback& callback : callbacks) callback(snapshot);
    });
  }
}

}  // namespace jvmwatch
