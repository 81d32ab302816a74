#include "agent/hotspot/safepoint_probe.h"

#include <algorithm>
#include <thread>

#include "agent/jvm/java_thread.h"

namespace jvmwatch {

SafepointProbe::SafepointProbe(const Jvm& jvm, const CurrentJavaThread& current_thread)
    : jvm_(jvm), current_thread_(current_thread) {
  start_java_thread(jvm, Feature::kExit, std::bind_front(&SafepointProbe::run_probe, this));
}

void SafepointProbe::run_probe(JNIEnv* jni, const std::stop_token& stop_token) {
  probe_thread_ = current_thread_.get_address();
  const std::stop_callback wake_on_stop(stop_token, [this] {
    const std::lock_guard lock(mutex_);
    probe_requested_.notify_all();
  });
  std::unique_lock lock(mutex_);
  probe_requested_.wait_until(lock, MonotonicTime::max(), [&] { return is_requested_ || stop_token.stop_requested(); });
  if (!is_requested_) return;
  lock.unlock();
  jni->ExceptionClear();  // Like most JNI functions, this waits for the end of a pending safepoint
  has_entered_jvm_ = true;
}

// The thread list is read only while the probe is blocked, because then the safepoint holds the list's lock.
bool SafepointProbe::are_java_threads_stopped() const {
  return probe_thread_ != 0 && current_thread_.is_blocked(probe_thread_) &&
         std::ranges::none_of(list_java_threads(jvm_.structs),
                              [&](uintptr_t thread) { return current_thread_.is_running(thread); });
}

bool SafepointProbe::wait_until_jvm_is_enterable(const std::function<bool()>& is_collecting) {
  constexpr Duration kStallDuration = 300ms;
  {
    const std::lock_guard lock(mutex_);
    is_requested_ = true;
    probe_requested_.notify_all();
  }
  for (MonotonicTime progress_time = MonotonicClock::now(); !has_entered_jvm_; std::this_thread::sleep_for(200us)) {
    const MonotonicTime now = MonotonicClock::now();
    if (is_collecting() || !are_java_threads_stopped()) progress_time = now;
    if (now - progress_time >= kStallDuration) return false;
  }
  return true;
}

}  // namespace jvmwatch
