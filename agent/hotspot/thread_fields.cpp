#include "agent/hotspot/thread_fields.h"

#include "agent/jvm/jni_support.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

// From JDK 19 on, all fields but the name are in Thread.FieldHolder.
struct ThreadFields {
  jfieldID name, park_blocker, holder, daemon, status;
} fields;

template <typename Value>
Value read_field(JNIEnv* jni, jthread thread, Value (JNIEnv::*get)(jobject, jfieldID), jfieldID field,
                 Value value_while_attaching) {
  if (field == nullptr) throw_error("java.lang.Thread has no daemon or threadStatus field");
  if (fields.holder == nullptr) return (jni->*get)(thread, field);
  jobject holder = jni->GetObjectField(thread, fields.holder);
  if (holder == nullptr) return value_while_attaching;
  const Value value = (jni->*get)(holder, field);
  jni->DeleteLocalRef(holder);
  return value;
}

}  // namespace

void find_thread_fields(const Jvm& jvm, JNIEnv* jni) {
  const LocalFrame frame(jni);
  jclass type = find_class(jni, "java/lang/Thread");
  fields.name = find_field(jni, type, "name", "Ljava/lang/String;");
  fields.park_blocker = find_field(jni, type, "parkBlocker", "Ljava/lang/Object;");
  if (jvm.has_virtual_threads()) {
    fields.holder = find_field(jni, type, "holder", "Ljava/lang/Thread$FieldHolder;");
    if (fields.holder != nullptr) type = find_class(jni, "java/lang/Thread$FieldHolder");
  }
  fields.daemon = find_field(jni, type, "daemon", "Z");
  fields.status = find_field(jni, type, "threadStatus", "I");
}

std::string get_thread_name(JNIEnv* jni, jthread thread) {
  if (thread == nullptr || fields.name == nullptr) return {};
  auto* const text = static_cast<jstring>(jni->GetObjectField(thread, fields.name));
  std::string name = to_string(jni, text);
  jni->DeleteLocalRef(text);
  return name;
}

jobject get_park_blocker(JNIEnv* jni, jthread thread) {
  return fields.park_blocker != nullptr ? jni->GetObjectField(thread, fields.park_blocker) : nullptr;
}

bool is_daemon_thread(JNIEnv* jni, jthread thread) {
  return read_field<jboolean>(jni, thread, &JNIEnv::GetBooleanField, fields.daemon, JNI_FALSE) == JNI_TRUE;
}

jint get_thread_status(JNIEnv* jni, jthread thread) {
  return read_field<jint>(jni, thread, &JNIEnv::GetIntField, fields.status, JVMTI_THREAD_STATE_RUNNABLE);
}

}  // namespace jvmwatch
