#include "agent/incidents/exhaustion.h"

#include <algorithm>

#include "agent/hotspot/thread_fields.h"
#include "agent/jvm/jni_support.h"
#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {

v1::Resource classify_resource(std::string_view description) {
  if (description.starts_with("Java heap space") || description.starts_with("GC overhead")) return v1::RESOURCE_HEAP;
  if (description.starts_with("Metaspace")) return v1::RESOURCE_METASPACE;
  if (description.starts_with("Compressed class space")) return v1::RESOURCE_CLASS_METASPACE;
  return description.starts_with("Requested array size") ? v1::RESOURCE_ARRAY_SIZE : v1::RESOURCE_UNKNOWN;
}

Incident record_exhaustion(const IncidentContext& context, const v1::ResourceExhausted& exhaustion, Frames frames) {
  v1::Event event;
  *event.mutable_resource_exhausted() = exhaustion;
  context.enqueue_event(event);
  Incident incident{v1::TRIGGER_EXHAUSTION, exhaustion.resource(), v1::Failure(), context.heap_pools.read_used_bytes()};
  incident.failure->set_description(exhaustion.description());
  incident.failure->set_thread(exhaustion.thread());
  *incident.failure->mutable_frames() = std::move(frames);
  return incident;
}

v1::ResourceExhausted describe_exhaustion(const Jvm& jvm, JNIEnv* jni, jint flags, const char* description) {
  v1::ResourceExhausted exhaustion;
  exhaustion.set_description(to_valid_utf8(description != nullptr ? description : ""));
  exhaustion.set_resource((flags & JVMTI_RESOURCE_EXHAUSTED_THREADS) != 0
                              ? v1::RESOURCE_THREADS
                              : classify_resource(exhaustion.description()));
  exhaustion.set_thread(truncate_utf8(get_thread_name(jni, get_current_thread(jvm.jvmti)), 256));
  return exhaustion;
}

// The error has no message yet, so the throwing method identifies the resource.
std::optional<v1::ResourceExhausted> describe_library_error(const Jvm& jvm, JNIEnv* jni, jobject error,
                                                            Frames& frames) {
  const std::string type = get_class_name(jvm.jvmti, jni->GetObjectClass(error));
  frames.erase(frames.begin(), std::ranges::find_if(frames, [&](const v1::StackFrame& frame) {
                 const bool is_error_constructor = frame.class_name() == type ||
                                                   frame.class_name().ends_with("Error") ||
                                                   frame.class_name() == "java.lang.Throwable";
                 return !is_error_constructor;
               }));
  if (frames.empty()) return std::nullopt;
  const v1::StackFrame& thrower = frames[0];
  const auto make_exhaustion = [&](v1::Resource resource, const char* description) {
    v1::ResourceExhausted exhaustion = describe_exhaustion(jvm, jni, 0, description);
    exhaustion.set_resource(resource);
    return exhaustion;
  };
  if (format_method_name(thrower) == "java.nio.Bits.reserveMemory") {
    return make_exhaustion(v1::RESOURCE_DIRECT_MEMORY, "Direct buffer memory");
  }
  if (type.ends_with(".OutOfDirectMemoryError")) return make_exhaustion(v1::RESOURCE_DIRECT_MEMORY, type.c_str());
  if (!is_jdk_class(thrower.class_name())) return std::nullopt;
  if (thrower.method().starts_with("huge"))
    return make_exhaustion(v1::RESOURCE_ARRAY_SIZE, "Required array length is too large");
  const bool calls_malloc = thrower.class_name().ends_with(".Unsafe")
                                ? thrower.method().contains("allocateMemory")
                                : thrower.native() && thrower.class_name().starts_with("java.util.zip.");
  return calls_malloc ? std::optional(make_exhaustion(v1::RESOURCE_NATIVE, "malloc failed")) : std::nullopt;
}

}  // namespace jvmwatch
