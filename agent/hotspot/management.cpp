#include "agent/hotspot/management.h"

#include <type_traits>

#include "agent/jvm/jni_support.h"
#include "base/error.h"

namespace jvmwatch {

// Indexes into the interface's function table. The JVM serves exactly one version.
struct Management::Slots {
  int version;
  int allocated_bytes, pools, managers, pool_usage, area_usage, attribute, collection_usage, last_collection, dump_heap,
      deadlocks, command;
};

// JDK 9 moved functions without changing the version.
Management::Management(const JvmInterface& jvm)
    : get_management_(jvm.version == 9 ? nullptr : jvm.find_symbol("JVM_GetManagement")) {}

// Not in the constructor: the JVM crashes if JVM_GetManagement is called before it has threads.
void* Management::find_function(int Slots::* slot) const {
  // JDK 8's total of allocated bytes adds up the calling thread once for every thread.
  constexpr int kNone = -1;
  static constexpr Slots kVersions[] = {
      {0x20050000, 9, 5, 6, 7, 12, 13, 25, 27, 30, 31, 39},      // 26 and 27
      {0x20040000, 9, 5, 6, 7, 12, 13, 25, 27, 30, 31, 39},      // 21 to 25
      {0x20030000, 32, 5, 6, 7, 11, 12, 24, 26, 29, 30, 38},     // 17
      {0x20020000, 31, 5, 6, 7, 10, 11, 23, 25, 28, 29, 37},     // 11
      {0x20010000, kNone, 7, 8, 9, 12, 13, 25, 27, 30, 31, 39},  // 8
  };
  std::call_once(lookup_once_, [&] {
    for (const Slots& slots : kVersions) {
      if (get_management_ == nullptr || functions_ != nullptr) return;
      functions_ = reinterpret_cast<void* const* (*)(jint)>(get_management_)(slots.version);
      slots_ = &slots;
    }
  });
  if (functions_ == nullptr) throw_error("JVM_GetManagement is missing or supports no known interface version");
  return slots_->*slot == kNone ? nullptr : functions_[slots_->*slot];
}

template <typename Return, typename... Args>
Return Management::call_function(int Slots::* slot, const char* name, JNIEnv* jni, Args... args) const {
  const auto target = reinterpret_cast<Return (*)(JNIEnv*, Args...)>(find_function(slot));
  if constexpr (std::is_void_v<Return>) {
    target(jni, args...);
    check_jni(jni, name);
  } else {
    const Return result = target(jni, args...);
    check_jni(jni, name);
    return result;
  }
}

std::optional<int64_t> Management::get_attribute(JNIEnv* jni, Attribute attribute, jobject collector) const {
  const auto value = call_function<jlong>(&Slots::attribute, "GetLongAttribute", jni, collector, attribute);
  return value < 0 ? std::nullopt : std::optional(value);
}

std::optional<int64_t> Management::get_allocated_bytes(JNIEnv* jni) const {
  // Updates to older JDKs put this function into a slot that was reserved.
  if (find_function(&Slots::allocated_bytes) == nullptr) return std::nullopt;
  return call_function<jlong>(&Slots::allocated_bytes, "GetTotalThreadAllocatedMemory", jni);
}

jobjectArray Management::get_memory_pools(JNIEnv* jni) const {
  return call_function<jobjectArray>(&Slots::pools, "GetMemoryPools", jni, jobject{});
}

jobjectArray Management::get_memory_managers(JNIEnv* jni) const {
  return call_function<jobjectArray>(&Slots::managers, "GetMemoryManagers", jni, jobject{});
}

jobject Management::get_area_usage(JNIEnv* jni, bool is_heap) const {
  return call_function<jobject>(&Slots::area_usage, "GetMemoryUsage", jni, static_cast<jboolean>(is_heap));
}

jobject Management::get_pool_usage(JNIEnv* jni, jobject pool) const {
  return call_function<jobject>(&Slots::pool_usage, "GetMemoryPoolUsage", jni, pool);
}

jobject Management::get_pool_usage_after_collection(JNIEnv* jni, jobject pool) const {
  return call_function<jobject>(&Slots::collection_usage, "GetPoolCollectionUsage", jni, pool);
}

void Management::get_last_collection(JNIEnv* jni, jobject collector, LastCollection& collection) const {
  call_function<void>(&Slots::last_collection, "GetLastGCStat", jni, collector, &collection);
}

int Management::count_deadlocked_threads(JNIEnv* jni, bool monitors_only) const {
  const auto threads =
      call_function<jobjectArray>(&Slots::deadlocks, "FindDeadlocks", jni, static_cast<jboolean>(monitors_only));
  return threads == nullptr ? 0 : jni->GetArrayLength(threads);
}

std::string Management::run_command(JNIEnv* jni, const char* command) const {
  const LocalFrame frame(jni);
  jstring line = jni->NewStringUTF(command);
  check_jni(jni, "NewStringUTF");
  return to_string(jni, call_function<jstring>(&Slots::command, command, jni, line));
}

void Management::dump_heap(JNIEnv* jni, jstring path, bool live_only) const {
  call_function<jint>(&Slots::dump_heap, "DumpHeap0", jni, path, static_cast<jboolean>(live_only));
}

}  // namespace jvmwatch
