#include "agent/events/class_monitor.h"

#include <cstdarg>

#include "agent/hotspot/heap_layout.h"
#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"
#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

ClassMonitor* unload_monitor = nullptr;
const HeapLayout* unload_heap_layout = nullptr;
std::atomic<int64_t> unloaded_class_count = 0;

constexpr size_t kMaxNameBytes = 1024;

// JDK 8 passes (JNIEnv*, jthread, jclass), on the VM thread inside the pause, where JVMTI cannot return the class name.
void JNICALL on_unload_with_class(jvmtiEnv* jvmti, ...) {  // NOLINT(bugprone-*): JVMTI defines the signature
  ++unloaded_class_count;
  va_list arguments;
  va_start(arguments, jvmti);
  va_arg(arguments, JNIEnv*);
  va_arg(arguments, jthread);
  jclass type = va_arg(arguments, jclass);
  va_end(arguments);
  run_feature(Feature::kClassEvents, [&] {
    const auto& [objects, classes] = *unload_heap_layout;
    const uintptr_t mirror = read_memory<uintptr_t>(reinterpret_cast<uintptr_t>(type));
    unload_monitor->on_class_unload(classes.get_name(objects.get_mirror_klass(mirror)));
  });
}

// Later JDKs pass (JNIEnv*, const char* name).
void JNICALL on_unload_with_name(jvmtiEnv* jvmti, ...) {  // NOLINT(bugprone-*): JVMTI defines the signature
  ++unloaded_class_count;
  va_list arguments;
  va_start(arguments, jvmti);
  va_arg(arguments, JNIEnv*);
  const char* name = va_arg(arguments, const char*);
  va_end(arguments);
  run_feature(Feature::kClassEvents, [&] { unload_monitor->on_class_unload(to_java_class_name(name)); });
}

// Frees everything that JVMTI allocated for one extension event, and returns true if it is ClassUnload.
bool deallocate_and_match_unload(jvmtiEnv* jvmti, const jvmtiExtensionEventInfo& event) {
  const JvmtiBuffer id(jvmti, event.id);
  const JvmtiBuffer description(jvmti, event.short_description);
  const JvmtiBuffer parameters(jvmti, event.params);
  for (const jvmtiParamInfo& parameter : std::span(event.params, event.param_count)) {
    const JvmtiBuffer name(jvmti, parameter.name);
  }
  return std::string_view(event.id) == "com.sun.hotspot.events.ClassUnload";
}

bool is_jdk_loader(std::string_view type) {
  return type.starts_with("jdk.internal.loader.ClassLoaders$") || type.starts_with("sun.misc.Launcher$");
}

// Returns the event and its class identity.
std::pair<v1::Event, uint32_t> describe_class_load(const Jvm& jvm, JNIEnv* jni, jclass type, jobject loader) {
  const auto get_truncated_name = [&](jclass any_class) {
    return truncate_utf8(get_class_name(jvm.jvmti, any_class), kMaxNameBytes);
  };
  v1::Event event;
  v1::ClassLoad& load = *event.mutable_class_load();
  load.set_name(get_truncated_name(type));
  load.set_loader(loader == nullptr ? "bootstrap" : get_truncated_name(jni->GetObjectClass(loader)));
  jint identity = 0;
  // The JDK has one instance of each built-in loader type, so there the name identifies the class.
  if (loader != nullptr && !is_jdk_loader(load.loader())) {
    check_jvmti(jvm.jvmti->GetObjectHashCode(type, &identity), "GetObjectHashCode");
  }
  return {std::move(event), identity};
}

}  // namespace

void visit_loaded_classes(const Jvm& jvm, JNIEnv* jni, const ClassVisitor& visit) {
  const LocalFrame frame(jni);
  const auto types = get_loaded_classes(jvm.jvmti, jni);
  for (jclass type : types.get_items()) {
    jboolean is_array = JNI_FALSE;
    check_jvmti(jvm.jvmti->IsArrayClass(type, &is_array), "IsArrayClass");
    if (is_array == JNI_TRUE) continue;
    const LocalFrame class_frame(jni, 4);
    const auto [event, identity] = describe_class_load(jvm, jni, type, get_class_loader(jvm.jvmti, type));
    visit(event, identity);
  }
}

void ClassMonitor::start(JNIEnv* jni) {
  enable_unload_events();
  jvm_.enable_event(JVMTI_EVENT_CLASS_LOAD);
  visit_loaded_classes(jvm_, jni, [this](const v1::Event& event, uint32_t identity) { queue_.push(event, identity); });
}

void ClassMonitor::enable_unload_events() {
  unload_monitor = this;
  JvmtiBuffer<jvmtiExtensionEventInfo> events(jvm_.jvmti);
  check_jvmti(jvm_.jvmti->GetExtensionEvents(events.get_count_out(), events.get_data_out()), "GetExtensionEvents");
  for (const jvmtiExtensionEventInfo& event : events.get_items()) {
    if (!deallocate_and_match_unload(jvm_.jvmti, event)) continue;
    const jint index = event.extension_event_index;
    const bool has_class_parameter = event.param_count == 3;
    if (has_class_parameter) unload_heap_layout = new HeapLayout(jvm_.structs, jvm_.version);
    const auto callback = has_class_parameter ? on_unload_with_class : on_unload_with_name;
    check_jvmti(jvm_.jvmti->SetExtensionEventCallback(index, callback), "SetExtensionEventCallback");
    // Newer JDKs also need the event to be enabled; older ones return an error.
    std::ignore = jvm_.jvmti->SetEventNotificationMode(JVMTI_ENABLE, static_cast<jvmtiEvent>(index), nullptr);
  }
}

void ClassMonitor::on_class_load(JNIEnv* jni, jclass type, jobject loader) {
  const auto [event, identity] = describe_class_load(jvm_, jni, type, loader);
  queue_.push(event, identity);
}

int64_t ClassMonitor::get_unloaded_count() { return unloaded_class_count; }

void ClassMonitor::on_class_unload(std::string name) {
  v1::Event event;
  event.mutable_class_unload()->set_name(truncate_utf8(std::move(name), kMaxNameBytes));
  queue_.push(event);
}

}  // namespace jvmwatch
