#pragma once

#include <optional>

#include "agent/mbeans/java_calls.h"

namespace jvmwatch {

// Local references to one registered MBean.
class MbeanHandle {
 public:
  jobject get_info(const JavaCalls& java) const;
  jobject get_attribute(const JavaCalls& java, jobject attribute_name) const;
  jobject get_attributes(const JavaCalls& java, jobjectArray attribute_names) const;

  jobject server = nullptr;
  jobject object_name = nullptr;  // Only for calls through `server`
  jobject instance = nullptr;     // The DynamicMBean, if it can be called directly
};

// The platform MBean server. Its repository is read directly if it is the JDK's own: a call through the server looks
// the MBean up by name, which takes more time and memory than most getters.
class PlatformServer {
 public:
  // Returns nullopt until the application has created the server. Creating it here would initialize java.util.logging
  // and read javax.management.builder.initial before the application has configured them.
  static std::optional<PlatformServer> find(JNIEnv* jni);

  // Each entry identifies one registration.
  jobjectArray list_entries(const JavaCalls& java) const;
  jobject get_object_name(JNIEnv* jni, jobject entry) const;
  // Returns the object that get_handle() needs: the MBean itself, or else its name.
  jobject get_target(JNIEnv* jni, jobject entry) const;
  MbeanHandle get_handle(jobject target) const;

  // Changes after each registration and unregistration. Returns nullopt if it is unavailable.
  std::optional<int64_t> read_change_count(JNIEnv* jni) const;

  // True for a Standard MBean or an MXBean: its attributes are fixed, and have their declared types.
  bool is_introspected(JNIEnv* jni, const MbeanHandle& handle) const;

 private:
  void find_repository(JNIEnv* jni);

  SharedRef server_;
  SharedRef repository_;  // If null, entries are object names
  SharedRef delegate_;    // Numbers the notifications of those changes
  SharedRef introspected_class_;
  jmethodID query_repository_ = nullptr;
  jfieldID sequence_number_ = nullptr;
  jfieldID entry_name_ = nullptr;
  jfieldID entry_instance_ = nullptr;
};

}  // namespace jvmwatch
