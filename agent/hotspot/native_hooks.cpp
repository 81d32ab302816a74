#include "agent/hotspot/native_hooks.h"

#include <dlfcn.h>

#include <atomic>

#include "agent/hotspot/handle_hooks.h"
#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"

namespace jvmwatch {
namespace {

struct InstalledHooks {
  NativeHooks hooks;
  jclass out_of_memory_error;
};

std::atomic<const InstalledHooks*> installed_hooks = nullptr;
std::atomic<jobject (*)(JNIEnv*, jobject, jint)> original_fill_in_stack_trace = nullptr;
std::atomic<void (*)(JNIEnv*, jobject)> original_start_thread = nullptr;

jobject JNICALL fill_in_stack_trace(JNIEnv* jni, jobject throwable, jint dummy) {
  const InstalledHooks* installed = installed_hooks;
  if (installed != nullptr && jni->IsInstanceOf(throwable, installed->out_of_memory_error)) {
    run_feature(Feature::kLibraryErrors, [&] { installed->hooks.on_out_of_memory_error(jni, throwable); });
  }
  return original_fill_in_stack_trace.load()(jni, throwable, dummy);
}

void JNICALL start_thread(JNIEnv* jni, jobject thread) {
  if (const InstalledHooks* installed = installed_hooks)
    run_feature(Feature::kThreadOrigins, [&] { installed->hooks.on_thread_start(jni, thread); });
  original_start_thread.load()(jni, thread);
}

// Methods have no names before the start phase, so they are identified by their addresses.
template <typename Function>
void wrap_if_target(void* address, void* target, std::atomic<Function>& original, Function wrapper,
                    void** replacement) {
  if (address != target) return;
  original = reinterpret_cast<Function>(address);
  *replacement = reinterpret_cast<void*>(wrapper);
}

}  // namespace

void wrap_native_method(const Jvm& jvm, void* address, void** replacement) {
  // The JVM loads libjava before it binds any method.
  static void* const libjava = dlopen("libjava.so", RTLD_LAZY | RTLD_NOLOAD);
  static void* const fill = libjava != nullptr ? dlsym(libjava, "Java_java_lang_Throwable_fillInStackTrace") : nullptr;
  static void* const start = jvm.find_symbol("JVM_StartThread");
  wrap_if_target(address, fill, original_fill_in_stack_trace, &fill_in_stack_trace, replacement);
  wrap_if_target(address, start, original_start_thread, &start_thread, replacement);
  hook_new_jdk_libraries();  // A library's first method is bound before it can open anything
}

void install_native_hooks(JNIEnv* jni, NativeHooks hooks) {
  jobject error = jni->NewGlobalRef(find_class(jni, "java/lang/OutOfMemoryError"));
  if (error != nullptr) installed_hooks = new InstalledHooks{std::move(hooks), static_cast<jclass>(error)};
}

}  // namespace jvmwatch
