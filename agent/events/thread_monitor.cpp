#include "agent/events/thread_monitor.h"

#include "agent/hotspot/thread_fields.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxThreadNameBytes = 256;

int32_t get_os_thread_id() { return static_cast<int32_t>(syscall(SYS_gettid)); }

void describe_thread(JNIEnv* jni, jthread thread, v1::ThreadEvent& event) {
  event.set_name(truncate_utf8(get_thread_name(jni, thread), kMaxThreadNameBytes));
  event.set_daemon(is_daemon_thread(jni, thread));
}

}  // namespace

void ThreadMonitor::start(JNIEnv* jni, jthread excluded_thread) {
  const LocalFrame frame(jni);
  const auto threads = get_platform_threads(jvm_.jvmti, jni);
  for (jthread thread : threads.get_items()) {
    if (jni->IsSameObject(thread, excluded_thread)) continue;
    v1::Event event;
    describe_thread(jni, thread, *event.mutable_thread_start());
    queue_.push(event);
  }
  jvm_.enable_event(JVMTI_EVENT_THREAD_START);
  jvm_.enable_event(JVMTI_EVENT_THREAD_END);
}

void ThreadMonitor::on_thread_start(JNIEnv* jni, jthread thread) {
  v1::Event event;
  describe_thread(jni, thread, *event.mutable_thread_start());
  event.mutable_thread_start()->set_os_id(get_os_thread_id());
  queue_.push(event);
}

void ThreadMonitor::on_thread_end(JNIEnv* jni, jthread thread) {
  v1::Event event;
  describe_thread(jni, thread, *event.mutable_thread_end());
  event.mutable_thread_end()->set_os_id(get_os_thread_id());
  queue_.push(event);
}

}  // namespace jvmwatch
