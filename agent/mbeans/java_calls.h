#pragma once

#include <jni.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace jvmwatch {

// A call into Java threw. The Java exception is cleared.
struct JavaCallFailed : std::exception {};
// Another thread has taken over. The stack must unwind without access to shared state.
struct JavaCallAbandoned : std::exception {};

// Lets another thread observe a thread's calls into Java, and take over its state while one of them hangs.
class CallMonitor {
 public:
  // Changes at the start and at the end of each call.
  uint64_t get_step() const { return step_; }
  static bool is_in_call(uint64_t step) { return step % 2 == 1; }

  // Succeeds only if the call of `step` is still in progress. That call then throws JavaCallAbandoned.
  bool try_abandon(uint64_t step) { return is_in_call(step) && step_.compare_exchange_strong(step, kAbandoned); }
  bool has_abandoned_call_returned() const { return has_returned_; }

  auto run_call(JNIEnv* jni, const auto& call) {
    uint64_t step = step_.load(std::memory_order_relaxed) + 1;
    step_.store(step, std::memory_order_release);
    const auto result = call();
    const bool has_thrown = jni->ExceptionCheck();
    if (has_thrown) jni->ExceptionClear();
    if (!step_.compare_exchange_strong(step, step + 1)) {
      has_returned_ = true;
      throw JavaCallAbandoned();
    }
    if (has_thrown) throw JavaCallFailed();
    return result;
  }

 private:
  static constexpr uint64_t kAbandoned = UINT64_MAX - 1;

  std::atomic<uint64_t> step_ = 0;
  std::atomic<bool> has_returned_ = false;
};

// A global reference that any attached thread may destroy.
class SharedRef {
 public:
  SharedRef() = default;
  static SharedRef make_strong(JNIEnv* jni, jobject object) { return {jni, jni->NewGlobalRef(object), false}; }
  static SharedRef make_weak(JNIEnv* jni, jobject object) { return {jni, jni->NewWeakGlobalRef(object), true}; }

  jobject get() const { return ref_.get(); }

 private:
  struct Deleter {
    void operator()(jobject ref) const;

    JavaVM* vm;
    bool is_weak;
  };

  SharedRef(JNIEnv* jni, jobject ref, bool is_weak);

  std::unique_ptr<_jobject, Deleter> ref_;
};

// The classes, methods and fields of JMX and of open data. The references are never deleted.
struct JmxSymbols {
  // Throws std::runtime_error if a public one is missing.
  explicit JmxSymbols(JNIEnv* jni);

  jclass number_class, boolean_class, string_class, date_class, optional_class, enum_class, attribute_class;
  jclass composite_class, tabular_class;
  jmethodID to_string, to_array, double_value, boolean_value, get_time, or_else;
  jmethodID query_names, server_get_info, server_get_attribute, server_get_attributes;
  jmethodID mbean_get_info, mbean_get_attribute, mbean_get_attributes;
  jmethodID get_attribute_infos, get_feature_name, get_feature_description, get_attribute_type, is_readable;
  jmethodID get_composite_type, get_item, get_item_names, get_type_description;
  jmethodID get_tabular_type, get_rows, get_index_names, get_row_type;
  jfieldID attribute_name, attribute_value;
};

// One thread's calls into Java. Each may throw JavaCallFailed or JavaCallAbandoned.
class JavaCalls {
 public:
  JavaCalls(JNIEnv* thread_jni, const JmxSymbols& jmx_symbols, CallMonitor& monitor)
      : jni(thread_jni), symbols(jmx_symbols), monitor_(monitor) {}

  auto run(const auto& call) const { return monitor_.run_call(jni, call); }

  // A null `object` fails as it would in Java.
  jobject call_object(jobject object, jmethodID method, auto... arguments) const {
    if (object == nullptr) throw JavaCallFailed();
    return run([&] { return jni->CallObjectMethod(object, method, arguments...); });
  }
  std::string format_object(jobject object) const;
  jobjectArray to_array(jobject collection) const;

  // These create a local reference for each element.
  std::vector<jobject> list_elements(jobject array) const;
  std::vector<jobject> list_collection(jobject collection) const { return list_elements(to_array(collection)); }

  bool is_instance(jobject object, jclass type) const { return object != nullptr && jni->IsInstanceOf(object, type); }
  std::string read_string(jobject text) const;

  JNIEnv* const jni;
  const JmxSymbols& symbols;

 private:
  CallMonitor& monitor_;
};

}  // namespace jvmwatch
