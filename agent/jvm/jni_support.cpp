#include "agent/jvm/jni_support.h"

#include <algorithm>

#include "analysis/jvm/java_names.h"
#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

template <typename T>
T clear_exception(JNIEnv* jni, T result) {
  if (jni->ExceptionCheck()) jni->ExceptionClear();
  return result;
}

}  // namespace

void check_jvmti(jvmtiError error, std::string_view function_name) {
  if (error != JVMTI_ERROR_NONE) throw_error("{} failed with JVMTI error {}", function_name, static_cast<int>(error));
}

void check_jni(JNIEnv* jni, std::string_view function_name) {
  if (!jni->ExceptionCheck()) return;
  jni->ExceptionClear();
  throw_error("{} threw a Java exception", function_name);
}

LocalFrame::LocalFrame(JNIEnv* jni, jint capacity) : jni_(jni) {
  if (clear_exception(jni, jni->PushLocalFrame(capacity)) != JNI_OK) throw_error("PushLocalFrame({}) failed", capacity);
}

void reserve_local_refs(JNIEnv* jni, jint count) {
  constexpr jint kMaxLocalCapacity = 65536;  // -XX:MaxJNILocalCapacity
  clear_exception(jni, jni->EnsureLocalCapacity(std::min(count + 64, kMaxLocalCapacity)));
}

jclass find_class(JNIEnv* jni, const char* name) { return clear_exception(jni, jni->FindClass(name)); }

jfieldID find_field(JNIEnv* jni, jclass type, const char* name, const char* signature) {
  return type == nullptr ? nullptr : clear_exception(jni, jni->GetFieldID(type, name, signature));
}

jfieldID find_static_field(JNIEnv* jni, jclass type, const char* name, const char* signature) {
  return type == nullptr ? nullptr : clear_exception(jni, jni->GetStaticFieldID(type, name, signature));
}

JvmtiBuffer<jthread> get_platform_threads(jvmtiEnv* jvmti, JNIEnv* jni) {
  JvmtiBuffer<jthread> threads(jvmti);
  check_jvmti(jvmti->GetAllThreads(threads.get_count_out(), threads.get_data_out()), "GetAllThreads");
  reserve_local_refs(jni, static_cast<jint>(threads.get_items().size()));
  return threads;
}

JvmtiBuffer<jclass> get_loaded_classes(jvmtiEnv* jvmti, JNIEnv* jni) {
  JvmtiBuffer<jclass> types(jvmti);
  check_jvmti(jvmti->GetLoadedClasses(types.get_count_out(), types.get_data_out()), "GetLoadedClasses");
  reserve_local_refs(jni, static_cast<jint>(types.get_items().size()));
  return types;
}

jthread get_current_thread(jvmtiEnv* jvmti) {
  jthread thread = nullptr;
  return jvmti->GetCurrentThread(&thread) == JVMTI_ERROR_NONE ? thread : nullptr;
}

jobject get_class_loader(jvmtiEnv* jvmti, jclass type) {
  jobject loader = nullptr;
  check_jvmti(jvmti->GetClassLoader(type, &loader), "GetClassLoader");
  return loader;
}

std::string to_string(JNIEnv* jni, jstring text) {
  if (text == nullptr) return {};
  std::string bytes(jni->GetStringUTFLength(text), '\0');
  jni->GetStringUTFRegion(text, 0, jni->GetStringLength(text), bytes.data());
  return to_valid_utf8(bytes);
}

std::string get_class_name(jvmtiEnv* jvmti, jclass type) {
  JvmtiBuffer<char> signature(jvmti);
  check_jvmti(jvmti->GetClassSignature(type, signature.get_data_out(), nullptr), "GetClassSignature");
  return to_java_class_name(signature.get());
}

std::string get_system_property(jvmtiEnv* jvmti, const char* key) {
  JvmtiBuffer<char> value(jvmti);
  return jvmti->GetSystemProperty(key, value.get_data_out()) == JVMTI_ERROR_NONE ? to_valid_utf8(value.get()) : "";
}

}  // namespace jvmwatch
