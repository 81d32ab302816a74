#include "agent/snapshot/stack_estimate.h"

#include <algorithm>
#include <vector>

#include "agent/jvm/jni_support.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxSampledThreads = 32;
constexpr jint kMaxSampledDepth = 1024;

}  // namespace

StackTotals estimate_stack_totals(const Jvm& jvm, JNIEnv* jni) {
  const LocalFrame frame(jni);
  const auto threads = get_platform_threads(jvm.jvmti, jni);
  const size_t thread_count = threads.get_items().size();
  if (thread_count == 0) return {};
  // Threads are listed in order of creation, so even spacing represents each pool by its size.
  std::vector<jthread> sampled(std::min(thread_count, kMaxSampledThreads));
  for (size_t i = 0; i < sampled.size(); ++i) {
    sampled[i] = threads.get()[(2 * i + 1) * thread_count / (2 * sampled.size())];
  }
  reserve_local_refs(jni, static_cast<jint>(thread_count + sampled.size()));
  JvmtiBuffer<jvmtiStackInfo> stacks(jvm.jvmti);
  check_jvmti(
      jvm.jvmti->GetThreadListStackTraces(sampled.size(), sampled.data(), kMaxSampledDepth, stacks.get_data_out()),
      "GetThreadListStackTraces");
  size_t frame_count = 0;
  for (const jvmtiStackInfo& stack : std::span(stacks.get(), sampled.size())) frame_count += stack.frame_count;
  return {.thread_count = static_cast<int64_t>(thread_count),
          .frame_count = static_cast<int64_t>(frame_count * thread_count / sampled.size()),
          .has_escape_barrier = jvm.version >= 16};
}

}  // namespace jvmwatch
