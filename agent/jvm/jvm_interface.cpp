#include "agent/jvm/jvm_interface.h"

#include <dlfcn.h>

#include <algorithm>

#include "agent/jvm/jni_support.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

jvmtiEnv* create_jvmti_env(JavaVM* vm) {
  void* jvmti = nullptr;
  if (vm->GetEnv(&jvmti, JVMTI_VERSION_1_2) != JNI_OK) throw_error("this JVM does not support JVMTI 1.2");
  return static_cast<jvmtiEnv*>(jvmti);
}

// From JDK 9 on, JVMTI has the JDK's version.
int get_jdk_version(jvmtiEnv* jvmti) {
  jint version = 0;
  check_jvmti(jvmti->GetVersionNumber(&version), "GetVersionNumber");
  return std::max(8, (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR);
}

// By path, because a program that embeds the JVM may have loaded it with RTLD_LOCAL.
void* open_libjvm(jvmtiEnv* jvmti) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<const void*>(jvmti->functions->GetPhase), &library) == 0) return nullptr;
  return dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

JvmInterface::JvmInterface(JavaVM* java_vm)
    : vm(java_vm), jvmti(create_jvmti_env(vm)), version(get_jdk_version(jvmti)), libjvm_(open_libjvm(jvmti)) {}

void* JvmInterface::find_symbol(const char* name) const { return libjvm_ == nullptr ? nullptr : dlsym(libjvm_, name); }

void JvmInterface::enable_event(jvmtiEvent event) const {
  check_jvmti(jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr), "SetEventNotificationMode");
}

}  // namespace jvmwatch
