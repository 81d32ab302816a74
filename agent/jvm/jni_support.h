#pragma once

#include <jvmti.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

// RAII wrappers for JNI and JVMTI resources, and checks that convert their errors to exceptions.
namespace jvmwatch {

void check_jvmti(jvmtiError error, std::string_view function_name);

// Clears a pending Java exception, and throws if there was one.
void check_jni(JNIEnv* jni, std::string_view function_name);

// Memory that a JVMTI function allocates through an out-parameter.
template <typename T>
class JvmtiBuffer {
 public:
  explicit JvmtiBuffer(jvmtiEnv* jvmti, T* data = nullptr) : jvmti_(jvmti), data_(data) {}
  JvmtiBuffer(JvmtiBuffer&& other) noexcept
      : jvmti_(other.jvmti_), data_(std::exchange(other.data_, nullptr)), count_(other.count_) {}
  ~JvmtiBuffer() {
    if (data_ != nullptr) jvmti_->Deallocate(reinterpret_cast<unsigned char*>(data_));
  }

  T** get_data_out() { return &data_; }
  jint* get_count_out() { return &count_; }
  T* get() const { return data_; }
  std::span<T> get_items() const { return {data_, static_cast<size_t>(count_)}; }

 private:
  jvmtiEnv* jvmti_;
  T* data_;
  jint count_ = 0;
};

// Frees every local reference created in its scope. Agent threads never return to Java, so nothing else would.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* jni, jint capacity = 64);
  LocalFrame(const LocalFrame&) = delete;
  ~LocalFrame() { jni_->PopLocalFrame(nullptr); }

 private:
  JNIEnv* jni_;
};

// Call after JVMTI returned `count` local references at once; -Xcheck:jni warns otherwise.
void reserve_local_refs(JNIEnv* jni, jint count);

// Must be destroyed on the thread that created it.
template <typename T>
class GlobalRef {
 public:
  GlobalRef() = default;
  GlobalRef(JNIEnv* jni, jobject local) : jni_(jni), ref_(static_cast<T>(jni->NewGlobalRef(local))) {}
  GlobalRef(GlobalRef&& other) noexcept : jni_(other.jni_), ref_(std::exchange(other.ref_, nullptr)) {}
  GlobalRef& operator=(GlobalRef other) noexcept {
    std::swap(jni_, other.jni_);
    std::swap(ref_, other.ref_);
    return *this;
  }
  ~GlobalRef() {
    if (ref_ != nullptr) jni_->DeleteGlobalRef(ref_);
  }

  T get() const { return ref_; }

 private:
  JNIEnv* jni_ = nullptr;
  T ref_ = nullptr;
};

// Null, with no exception pending, if there is no such class or field.
jclass find_class(JNIEnv* jni, const char* name);
jfieldID find_field(JNIEnv* jni, jclass type, const char* name, const char* signature);
jfieldID find_static_field(JNIEnv* jni, jclass type, const char* name, const char* signature);

// These return local references. The first two reserve the capacity for them.
JvmtiBuffer<jthread> get_platform_threads(jvmtiEnv* jvmti, JNIEnv* jni);
JvmtiBuffer<jclass> get_loaded_classes(jvmtiEnv* jvmti, JNIEnv* jni);
jthread get_current_thread(jvmtiEnv* jvmti);             // Null while the thread is attaching
jobject get_class_loader(jvmtiEnv* jvmti, jclass type);  // Null for the bootstrap loader

// The functions below return valid UTF-8 and do not allocate on the Java heap.
std::string to_string(JNIEnv* jni, jstring text);
std::string get_class_name(jvmtiEnv* jvmti, jclass type);

// Returns the value of `key` at JVM start-up, or an empty string.
std::string get_system_property(jvmtiEnv* jvmti, const char* key);

}  // namespace jvmwatch
