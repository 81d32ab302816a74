#pragma once

#include <jni.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "agent/jvm/jvm_interface.h"

namespace jvmwatch {

// The native interface behind java.lang.management. Every call enters the JVM, so it blocks during a pause, and throws
// if the JVM does. Calls that return an object allocate it on the Java heap and need the java.management module.
class Management {
 public:
  enum class Attribute {
    kClassesLoaded = 1,
    kClassesUnloaded = 2,
    kThreadsStarted = 3,
    kThreadsLive = 4,
    kThreadsPeak = 5,
    kThreadsDaemon = 6,
    kStartUnixMillis = 7,
    kCompilationMillis = 8,
    kCollectionMillis = 9,
    kCollections = 10,
  };

  // jmmGCStat: the latest collection of one collector. The arrays take one MemoryUsage for each of the JVM's pools.
  struct LastCollection {
    jlong index = 0;  // 0 if the JVM has no record, and then nothing else is filled in
    jlong start_millis = 0;
    jlong end_millis = 0;
    jobjectArray before = nullptr;
    jobjectArray after = nullptr;
    jint extra_capacity = 0;
    jvalue* extra = nullptr;
    jint extra_count = 0;
  };

  explicit Management(const JvmInterface& jvm);

  std::optional<int64_t> get_attribute(JNIEnv* jni, Attribute attribute, jobject collector = nullptr) const;
  std::optional<int64_t> get_allocated_bytes(JNIEnv* jni) const;  // Total over all threads
  jobjectArray get_memory_pools(JNIEnv* jni) const;
  jobjectArray get_memory_managers(JNIEnv* jni) const;
  jobject get_area_usage(JNIEnv* jni, bool is_heap) const;
  jobject get_pool_usage(JNIEnv* jni, jobject pool) const;
  jobject get_pool_usage_after_collection(JNIEnv* jni, jobject pool) const;
  void get_last_collection(JNIEnv* jni, jobject collector, LastCollection& collection) const;

  // Needs a safepoint. Allocates only if it finds a deadlock.
  int count_deadlocked_threads(JNIEnv* jni, bool monitors_only) const;

  // Runs a jcmd diagnostic command. The output passes through the Java heap.
  std::string run_command(JNIEnv* jni, const char* command) const;

  // Does not allocate on the Java heap.
  void dump_heap(JNIEnv* jni, jstring path, bool live_only) const;

 private:
  struct Slots;

  template <typename Return, typename... Args>
  Return call_function(int Slots::* slot, const char* name, JNIEnv* jni, Args... args) const;

  void* find_function(int Slots::* slot) const;

  void* const get_management_;
  mutable std::once_flag lookup_once_;
  mutable void* const* functions_ = nullptr;
  mutable const Slots* slots_ = nullptr;
};

}  // namespace jvmwatch
