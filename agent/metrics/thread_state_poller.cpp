#include "agent/metrics/thread_state_poller.h"

#include "agent/hotspot/thread_fields.h"
#include "agent/jvm/jni_support.h"
#include "agent/metrics/named_counts.h"
#include "agent/metrics/thread_state.h"
#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxPools = 24;
constexpr size_t kMaxPoolNameBytes = 64;
constexpr jint kLockWaitStates = JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER | JVMTI_THREAD_STATE_PARKED;

}  // namespace

bool ThreadStatePoller::poll(PollContext& context, MonotonicTime /*now*/) {
  JNIEnv* jni = context.jni;
  std::map<std::pair<v1::ThreadState, bool /*is_daemon*/>, int64_t> counts_by_state;
  std::map<std::string, int64_t> counts_by_pool;
  const auto threads = get_platform_threads(context.jvm.jvmti, jni);
  context.thread_count = std::ssize(threads.get_items());
  context.blocked_count = context.lock_waiter_count = 0;
  for (jthread thread : threads.get_items()) {
    const jint status = get_thread_status(jni, thread);
    ++counts_by_state[{to_thread_state(status), is_daemon_thread(jni, thread)}];
    ++counts_by_pool[normalize_name(truncate_utf8(get_thread_name(jni, thread), kMaxPoolNameBytes))];
    if ((status & kLockWaitStates) != 0) ++context.lock_waiter_count;
    if ((status & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) != 0) ++context.blocked_count;
  }
  v1::Measures& measures = context.values.measures;
  auto& states = *measures.mutable_sample()->mutable_threads()->mutable_states();
  states.Clear();
  for (const auto& [key, thread_count] : counts_by_state) {
    v1::ThreadStateCount& entry = *states.Add();
    entry.set_state(key.first);
    entry.set_daemon(key.second);
    entry.set_threads(thread_count);
  }
  *measures.mutable_threads_by_pool() = select_largest_counts(counts_by_pool, kMaxPools);
  return true;
}

}  // namespace jvmwatch
