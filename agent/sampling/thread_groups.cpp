#include "agent/sampling/thread_groups.h"

#include <algorithm>
#include <map>
#include <set>

#include "agent/hotspot/thread_fields.h"
#include "agent/jvm/jni_support.h"
#include "agent/metrics/thread_state.h"
#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxGroups = 500;

struct ThreadSample {
  std::vector<jthread> threads;
  std::vector<size_t> weights;  // The number of threads that each one represents
};

// Selects evenly spaced threads for each name pattern and state, so that a rare state in a large pool is included.
ThreadSample select_threads(JNIEnv* jni, std::span<jthread> threads) {
  constexpr size_t kTargetSampleSize = 512;
  std::map<std::pair<std::string, jint>, std::vector<jthread>> threads_by_key;
  for (jthread thread : threads) {
    std::string pattern = normalize_name(truncate_utf8(get_thread_name(jni, thread), 256));
    threads_by_key[{std::move(pattern), get_thread_status(jni, thread)}].push_back(thread);
  }
  std::vector<std::vector<jthread>> strata;
  strata.reserve(threads_by_key.size());
  for (auto& [key, stratum] : threads_by_key) strata.push_back(std::move(stratum));
  std::ranges::stable_sort(strata, std::greater(), [](const auto& stratum) { return stratum.size(); });
  strata.resize(std::min(strata.size(), kMaxGroups));
  const size_t stride = (threads.size() + kTargetSampleSize - 1) / kTargetSampleSize;
  ThreadSample sample;
  for (const std::vector<jthread>& stratum : strata) {
    for (size_t index = 0; index < stratum.size(); index += stride) {
      sample.threads.push_back(stratum[index]);
      sample.weights.push_back(std::min(stride, stratum.size() - index));
    }
  }
  return sample;
}

// The idle threads of one pool are parked on one queue, and their names differ only in the last number.
int64_t estimate_pool_count(JNIEnv* jni, std::span<const jthread> threads) {
  constexpr size_t kMaxBlockers = 12;  // Bounds the comparisons and the local references
  const LocalFrame frame(jni);
  std::set<std::string> prefixes;
  std::vector<jobject> blockers;
  for (jthread thread : threads) {
    const std::string name = get_thread_name(jni, thread);
    prefixes.emplace(name.substr(0, name.find_last_not_of("0123456789") + 1));
    jobject blocker = get_park_blocker(jni, thread);
    const auto is_same = [&](jobject other) { return jni->IsSameObject(blocker, other) == JNI_TRUE; };
    const bool is_new = blocker != nullptr && blockers.size() < kMaxBlockers && std::ranges::none_of(blockers, is_same);
    is_new ? blockers.push_back(blocker) : jni->DeleteLocalRef(blocker);
  }
  return std::max(blockers.size(), prefixes.size());
}

}  // namespace

std::vector<v1::ThreadFamily> read_thread_groups(const Jvm& jvm, JNIEnv* jni, FrameResolver& resolver) {
  constexpr int kMaxFrames = 24;
  const LocalFrame frame(jni);
  const ThreadSample sample = select_threads(jni, get_platform_threads(jvm.jvmti, jni).get_items());
  JvmtiBuffer<jvmtiStackInfo> stacks(jvm.jvmti);
  check_jvmti(jvm.jvmti->GetThreadListStackTraces(static_cast<jint>(sample.threads.size()), sample.threads.data(),
                                                  kMaxFrames, stacks.get_data_out()),
              "GetThreadListStackTraces");
  std::vector<v1::ThreadFamily> groups;
  std::unordered_map<uint64_t, size_t> indexes;
  std::vector<std::vector<jthread>> threads_by_group;
  for (size_t index = 0; index < sample.threads.size(); ++index) {
    const jvmtiStackInfo& stack = stacks.get()[index];
    if ((stack.state & JVMTI_THREAD_STATE_ALIVE) == 0) continue;
    const auto weight = static_cast<int64_t>(sample.weights[index]);
    const RawFrames frames(stack.frame_buffer, stack.frame_count);
    const std::string name(truncate_utf8(get_thread_name(jni, sample.threads[index]), 256));
    const uint64_t key = hash_frames(frames, normalize_name(name));
    if (const auto found = indexes.find(key); found != indexes.end()) {
      v1::ThreadFamily& group = groups[found->second];
      group.set_name(normalize_name(name));
      group.set_threads(group.threads() + weight);
      threads_by_group[found->second].push_back(sample.threads[index]);
    } else if (groups.size() < kMaxGroups) {
      indexes.emplace(key, groups.size());
      threads_by_group.push_back({sample.threads[index]});
      v1::ThreadFamily& group = groups.emplace_back();
      group.set_name(weight == 1 ? name : normalize_name(name));
      group.set_threads(weight);
      group.set_state(to_thread_state(stack.state));
      *group.mutable_frames() = resolver.resolve_frames(jni, frames);
    }
  }
  for (size_t index = 0; index < groups.size(); ++index)
    groups[index].set_pools(estimate_pool_count(jni, threads_by_group[index]));
  // A single thread without frames is JVM-internal. Several are pool threads that have not been scheduled yet.
  std::erase_if(groups, [](const v1::ThreadFamily& group) { return group.frames().empty() && group.threads() == 1; });
  std::ranges::sort(groups, std::greater(), &v1::ThreadFamily::threads);
  return groups;
}

}  // namespace jvmwatch
