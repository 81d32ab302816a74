#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "agent/hotspot/java_threads.h"
#include "analysis/jvm/class_origins.h"

// Supplies ClassOrigins with the main class and the code sources of this JVM. Nothing here runs Java code.
namespace jvmwatch {

// The main class or jar and its arguments, which may contain secrets. Does not enter the JVM.
std::string_view read_java_command(const VmStructs& structs);

// Reads all loaded classes from memory. Safe only at a safepoint, or in a child forked at one.
ClassOrigins read_class_origins(const VmStructs& structs, const HeapLayout& layout, const JavaThreadList& objects,
                                uintptr_t any_object);

// Classifies through JNI, and reads a code source only at the first class of each package. Thread-safe; its mutex is a
// leaf lock. Never destroyed.
class LiveClassOrigins {
 public:
  // Looks up classes and fields, so call it outside of callbacks, before the first get_origin().
  void prepare(const Jvm& jvm, JNIEnv* jni);

  // `type` is the class named `class_name`, or null if unavailable.
  v1::ClassOrigin get_origin(JNIEnv* jni, jclass type, std::string_view class_name);

  // Changes when earlier results may be stale.
  int get_version() const { return version_; }

 private:
  void find_main_class(JNIEnv* jni);
  std::string read_location(JNIEnv* jni, jclass type) const;

  jvmtiEnv* jvmti_ = nullptr;
  jclass launcher_class_ = nullptr;
  jfieldID main_class_field_ = nullptr, domain_field_ = nullptr;
  jobject (*get_protection_domain_)(JNIEnv*, jclass) = nullptr;  // Before JDK 25, which has `domain_field_`
  std::array<jfieldID, 3> location_fields_{};
  std::atomic<bool> is_prepared_ = false, has_main_class_ = false;
  std::atomic<int> version_ = 0;
  std::mutex mutex_;
  ClassOrigins origins_;
};

}  // namespace jvmwatch
