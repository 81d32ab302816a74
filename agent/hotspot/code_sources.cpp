#include "agent/hotspot/code_sources.h"

#include "agent/jvm/jni_support.h"

namespace jvmwatch {
namespace {

struct LocationField {
  const char* declaring_class;
  const char* name;
  const char* signature;
};

// From a protection domain to the file part of its URL.
constexpr LocationField kLocationFields[] = {
    {"java/security/ProtectionDomain", "codesource", "Ljava/security/CodeSource;"},
    {"java/security/CodeSource", "location", "Ljava/net/URL;"},
    {"java/net/URL", "file", "Ljava/lang/String;"}};

constexpr size_t kMaxLocationBytes = 2048;

// Before JDK 25 the protection domain is a field that the JVM injects, so it is found by its type.
std::string read_code_location(const HeapLayout& layout, const JavaThreadList& objects, uintptr_t mirror) {
  for (const auto& [offset, count] : layout.classes.get_oop_map_blocks(layout.objects.get_klass(mirror))) {
    for (uint32_t i = 0; i < count; ++i) {
      uintptr_t object = layout.objects.read_reference(mirror + offset + i * layout.objects.reference_bytes);
      if (object == 0 || layout.classes.get_name(layout.objects.get_klass(object)) != "java.security.ProtectionDomain")
        continue;
      for (const LocationField& field : kLocationFields) object = objects.read_reference_field(object, field.name);
      return objects.read_string(object, kMaxLocationBytes);
    }
  }
  return {};
}

uintptr_t read_main_mirror(const HeapLayout& layout, uintptr_t launcher_klass) {
  const uintptr_t mirror = layout.objects.resolve_handle(layout.classes.get_mirror_handle(launcher_klass));
  for (const ClassMetadata::Field& field : layout.classes.get_fields(launcher_klass)) {
    if (mirror != 0 && field.is_static && field.name == kMainClassField)
      return layout.objects.read_reference(mirror + field.offset);
  }
  return 0;
}

}  // namespace

std::string_view read_java_command(const VmStructs& structs) {
  const uintptr_t address = structs.find_address("Arguments::_java_command");
  const char* command = address == 0 ? nullptr : read_memory<const char*>(address);
  return command == nullptr ? "" : command;
}

ClassOrigins read_class_origins(const VmStructs& structs, const HeapLayout& layout, const JavaThreadList& objects,
                                uintptr_t any_object) {
  ClassOrigins origins(read_java_command(structs));
  std::vector<std::pair<uintptr_t, std::string>> classes;
  for (const uintptr_t klass : layout.classes.list_classes(layout.objects.get_klass(any_object))) {
    const std::string& name = classes.emplace_back(klass, layout.classes.get_name(klass)).second;
    if (const uintptr_t main = name == kLauncherClass ? read_main_mirror(layout, klass) : 0) {
      origins.set_main_class(layout.classes.get_name(layout.objects.get_mirror_klass(main)),
                             read_code_location(layout, objects, main));
    }
  }
  for (const auto& [klass, name] : classes) {
    if (!origins.needs_location(name)) continue;
    if (const uintptr_t mirror = layout.objects.resolve_handle(layout.classes.get_mirror_handle(klass))) {
      origins.add_class(name, read_code_location(layout, objects, mirror));
    }
  }
  return origins;
}

// The launcher loads the same classes before it calls the main method.
void LiveClassOrigins::prepare(const Jvm& jvm, JNIEnv* jni) {
  const LocalFrame frame(jni);
  jvmti_ = jvm.jvmti;
  origins_ = ClassOrigins(read_java_command(jvm.structs));
  if (get_system_property(jvm.jvmti, "sun.java.launcher") == "SUN_STANDARD") {
    jclass launcher = find_class(jni, "sun/launcher/LauncherHelper");
    main_class_field_ = find_static_field(jni, launcher, kMainClassField, "Ljava/lang/Class;");
    launcher_class_ = static_cast<jclass>(jni->NewGlobalRef(launcher));
  }
  get_protection_domain_ =
      reinterpret_cast<decltype(get_protection_domain_)>(jvm.find_symbol("JVM_GetProtectionDomain"));
  if (jvm.version >= 25) {
    domain_field_ =
        find_field(jni, find_class(jni, "java/lang/Class"), "protectionDomain", "Ljava/security/ProtectionDomain;");
  }
  std::ranges::transform(kLocationFields, location_fields_.begin(), [&](const LocationField& field) {
    return find_field(jni, find_class(jni, field.declaring_class), field.name, field.signature);
  });
  is_prepared_ = true;
}

std::string LiveClassOrigins::read_location(JNIEnv* jni, jclass type) const {
  jobject object = domain_field_ != nullptr            ? jni->GetObjectField(type, domain_field_)
                   : get_protection_domain_ != nullptr ? get_protection_domain_(jni, type)
                                                       : nullptr;
  for (jfieldID field : location_fields_) {
    if (object == nullptr) return {};
    jni->DeleteLocalRef(std::exchange(object, field == nullptr ? nullptr : jni->GetObjectField(object, field)));
  }
  std::string location = to_string(jni, static_cast<jstring>(object));
  jni->DeleteLocalRef(object);
  return location;
}

void LiveClassOrigins::find_main_class(JNIEnv* jni) {
  auto* const main = static_cast<jclass>(jni->GetStaticObjectField(launcher_class_, main_class_field_));
  if (main == nullptr) return;
  const std::string name = get_class_name(jvmti_, main), location = read_location(jni, main);
  jni->DeleteLocalRef(main);
  const std::lock_guard lock(mutex_);
  if (has_main_class_.exchange(true)) return;
  origins_.set_main_class(name, location);
  ++version_;
}

v1::ClassOrigin LiveClassOrigins::get_origin(JNIEnv* jni, jclass type, std::string_view class_name) {
  if (!is_prepared_) return v1::CLASS_ORIGIN_UNKNOWN;
  const bool can_call_jni = jni->ExceptionCheck() == JNI_FALSE;
  if (can_call_jni && main_class_field_ != nullptr && !has_main_class_) find_main_class(jni);
  std::unique_lock lock(mutex_);
  if (can_call_jni && type != nullptr && origins_.needs_location(class_name)) {
    lock.unlock();
    const std::string location = read_location(jni, type);
    lock.lock();
    if (origins_.add_class(class_name, location)) ++version_;
  }
  return origins_.get_origin(class_name);
}

}  // namespace jvmwatch
