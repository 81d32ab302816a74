#pragma once

#include "agent/jvm/jni_support.h"
#include "agent/sampling/frame_resolver.h"

namespace jvmwatch {

// Reads the calling thread's stack through the native functions behind Throwable.getStackTrace(). Unlike JVMTI they
// create no jmethodIDs, but they allocate about 70 bytes of Java heap per frame and omit the frames of hidden classes.
// Runs no Java code. Never destroyed.
class BacktraceReader {
 public:
  // Call on an agent thread, as it looks up classes. Throws if this JVM lacks a function or a field.
  BacktraceReader(const Jvm& jvm, JNIEnv* jni);

  // Returns up to kMaxStackFrames frames, innermost first, or none if the JVM throws. The caller checks that
  // no Java exception is pending and that the heap has free space.
  std::vector<PackedFrame> read_frames(JNIEnv* jni, LiveClassOrigins& origins) const;

 private:
  jobjectArray create_elements(JNIEnv* jni, jobject throwable) const;
  std::string read_name(JNIEnv* jni, jobject element, jfieldID field) const;
  v1::ClassOrigin read_origin(JNIEnv* jni, jobject element, LiveClassOrigins& origins) const;
  PackedFrame pack_element(JNIEnv* jni, jobject element, LiveClassOrigins& origins) const;

  const int jdk_version_;
  void* const fill_in_stack_trace_;
  void* const init_elements_;  // JDK 9 and later
  void* const get_depth_;      // JDK 8
  void* const get_element_;    // JDK 8
  GlobalRef<jclass> throwable_class_, element_class_;
  jfieldID backtrace_field_, depth_field_, class_field_, method_field_, file_field_, line_field_;
  jfieldID class_object_field_ = nullptr;  // JDK 9 and later
};

}  // namespace jvmwatch
