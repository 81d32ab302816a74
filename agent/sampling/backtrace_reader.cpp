#include "agent/sampling/backtrace_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr jint kNativeMethodLine = -2;

template <typename Return = void, typename... Args>
Return call_jvm_function(void* function, Args... args) {
  return reinterpret_cast<Return (*)(Args...)>(function)(args...);
}

// Returns true if an exception was pending.
bool clear_pending_exception(JNIEnv* jni) {
  const bool is_pending = jni->ExceptionCheck() == JNI_TRUE;
  if (is_pending) jni->ExceptionClear();
  return is_pending;
}

}  // namespace

BacktraceReader::BacktraceReader(const Jvm& jvm, JNIEnv* jni)
    : jdk_version_(jvm.version),
      fill_in_stack_trace_(jvm.find_symbol("JVM_FillInStackTrace")),
      init_elements_(jvm.find_symbol("JVM_InitStackTraceElementArray")),
      get_depth_(jvm.find_symbol("JVM_GetStackTraceDepth")),
      get_element_(jvm.find_symbol("JVM_GetStackTraceElement")),
      throwable_class_(jni, find_class(jni, "java/lang/Throwable")),
      element_class_(jni, find_class(jni, "java/lang/StackTraceElement")) {
  const auto get_field = [&](const GlobalRef<jclass>& type, const char* name, const char* signature) {
    jfieldID field = find_field(jni, type.get(), name, signature);
    if (field == nullptr) throw_error("Throwable or StackTraceElement has no field {}", name);
    return field;
  };
  const bool can_read_elements = init_elements_ != nullptr || (get_depth_ != nullptr && get_element_ != nullptr);
  if (fill_in_stack_trace_ == nullptr || !can_read_elements) throw_error("libjvm exports no stack trace functions");
  backtrace_field_ = get_field(throwable_class_, "backtrace", "Ljava/lang/Object;");
  depth_field_ = init_elements_ != nullptr ? get_field(throwable_class_, "depth", "I") : nullptr;
  class_field_ = get_field(element_class_, "declaringClass", "Ljava/lang/String;");
  method_field_ = get_field(element_class_, "methodName", "Ljava/lang/String;");
  file_field_ = get_field(element_class_, "fileName", "Ljava/lang/String;");
  line_field_ = get_field(element_class_, "lineNumber", "I");
  if (jdk_version_ > 8)
    class_object_field_ = find_field(jni, element_class_.get(), "declaringClassObject", "Ljava/lang/Class;");
}

std::vector<PackedFrame> BacktraceReader::read_frames(JNIEnv* jni, LiveClassOrigins& origins) const {
  const LocalFrame local_frame(jni, 16);
  jobject throwable = jni->AllocObject(throwable_class_.get());
  if (clear_pending_exception(jni)) return {};
  call_jvm_function(fill_in_stack_trace_, jni, throwable);
  if (clear_pending_exception(jni)) return {};
  jobjectArray elements = nullptr;
  jint depth = 0;
  if (init_elements_ != nullptr) {
    elements = create_elements(jni, throwable);
    if (elements != nullptr) depth = jni->GetArrayLength(elements);
  } else {
    depth = call_jvm_function<jint>(get_depth_, jni, throwable);
  }
  bool has_failed = false;
  const auto visit_element = [&](size_t index, const auto& visit) {
    const auto position = static_cast<jint>(index);
    jobject element = elements != nullptr ? jni->GetObjectArrayElement(elements, position)
                                          : call_jvm_function<jobject>(get_element_, jni, throwable, position);
    if (clear_pending_exception(jni)) {
      has_failed = true;
      return;
    }
    visit(element);
    jni->DeleteLocalRef(element);
  };
  const auto is_application = [&](size_t index) {
    v1::ClassOrigin origin{};
    if (!has_failed) visit_element(index, [&](jobject element) { origin = read_origin(jni, element, origins); });
    return origin == v1::CLASS_ORIGIN_APPLICATION;
  };
  const auto pack_frame = [&](size_t index) {
    PackedFrame frame;
    if (!has_failed) visit_element(index, [&](jobject element) { frame = pack_element(jni, element, origins); });
    return has_failed ? std::make_shared<const std::string>() : frame;
  };
  std::vector<PackedFrame> frames = pack_stack(std::max(depth, 0), is_application, pack_frame);
  if (has_failed) frames.clear();
  return frames;
}

// The JVM requires one preallocated element for every frame. Returns null on failure.
jobjectArray BacktraceReader::create_elements(JNIEnv* jni, jobject throwable) const {
  const jint depth = jni->GetIntField(throwable, depth_field_);
  jobject backtrace = jni->GetObjectField(throwable, backtrace_field_);
  if (depth == 0 || backtrace == nullptr) return nullptr;
  jobjectArray elements = jni->NewObjectArray(depth, element_class_.get(), nullptr);
  if (clear_pending_exception(jni)) return nullptr;
  for (jint index = 0; index < depth; ++index) {
    jobject element = jni->AllocObject(element_class_.get());
    if (clear_pending_exception(jni)) return nullptr;
    jni->SetObjectArrayElement(elements, index, element);
    jni->DeleteLocalRef(element);
  }
  if (jdk_version_ >= 19) {
    call_jvm_function(init_elements_, jni, elements, backtrace, depth);
  } else {
    call_jvm_function(init_elements_, jni, elements, throwable);
  }
  return clear_pending_exception(jni) ? nullptr : elements;
}

std::string BacktraceReader::read_name(JNIEnv* jni, jobject element, jfieldID field) const {
  auto* const text = static_cast<jstring>(jni->GetObjectField(element, field));
  std::string name = truncate_utf8(to_string(jni, text), kMaxFrameNameBytes);
  jni->DeleteLocalRef(text);
  return name;
}

v1::ClassOrigin BacktraceReader::read_origin(JNIEnv* jni, jobject element, LiveClassOrigins& origins) const {
  jobject type = class_object_field_ != nullptr ? jni->GetObjectField(element, class_object_field_) : nullptr;
  const v1::ClassOrigin origin =
      origins.get_origin(jni, static_cast<jclass>(type), read_name(jni, element, class_field_));
  jni->DeleteLocalRef(type);
  return origin;
}

PackedFrame BacktraceReader::pack_element(JNIEnv* jni, jobject element, LiveClassOrigins& origins) const {
  v1::StackFrame frame;
  frame.set_class_name(read_name(jni, element, class_field_));
  frame.set_method(read_name(jni, element, method_field_));
  frame.set_file(read_name(jni, element, file_field_));
  frame.set_origin(read_origin(jni, element, origins));
  const jint line = jni->GetIntField(element, line_field_);
  frame.set_line(std::max(line, 0));
  frame.set_native(line == kNativeMethodLine);
  return std::make_shared<const std::string>(frame.SerializeAsString());
}

}  // namespace jvmwatch
