#include "agent/jvm/java_thread.h"

#include "agent/jvm/jni_support.h"
#include "agent/runtime/native_thread.h"
#include "agent/runtime/shutdown.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

// Attaches the calling thread for the lifetime of this object.
class ThreadAttachment {
 public:
  ThreadAttachment(JavaVM* vm, JavaVMAttachArgs arguments) : vm_(vm) {
    const jint error = vm->AttachCurrentThreadAsDaemon(&jni_, &arguments);
    if (error != JNI_OK) throw_error("cannot attach thread {} to the JVM: JNI error {}", arguments.name, error);
  }
  ThreadAttachment(const ThreadAttachment&) = delete;
  ~ThreadAttachment() { vm_->DetachCurrentThread(); }

  JNIEnv* get_jni() const { return static_cast<JNIEnv*>(jni_); }

 private:
  JavaVM* vm_;
  void* jni_ = nullptr;
};

// The global reference is never deleted: the group lives as long as the JVM.
jobject get_system_thread_group(const JvmInterface& jvm) {
  static jobject const group = [&] {
    void* jni = nullptr;
    if (jvm.vm->GetEnv(&jni, JNI_VERSION_1_6) != JNI_OK)
      throw_error("start_java_thread was called from a thread that is not attached to the JVM");
    JvmtiBuffer<jthreadGroup> groups(jvm.jvmti);
    check_jvmti(jvm.jvmti->GetTopThreadGroups(groups.get_count_out(), groups.get_data_out()), "GetTopThreadGroups");
    return static_cast<JNIEnv*>(jni)->NewGlobalRef(groups.get_items()[0]);
  }();
  return group;
}

}  // namespace

void block_inside_jvm(const JvmInterface& jvm, JNIEnv* jni) {
  const auto wait = reinterpret_cast<void (*)(JNIEnv*, jobject, jlong)>(jvm.find_symbol("JVM_MonitorWait"));
  jobject monitor = get_system_thread_group(jvm);
  if (wait == nullptr || jni->MonitorEnter(monitor) != JNI_OK) return;
  while (true) {
    wait(jni, monitor, 0);
    jni->ExceptionClear();
  }
}

void start_temporary_java_thread(const JvmInterface& jvm, Feature feature, std::function<void(JNIEnv*)> body) {
  start_native_thread(feature, [&jvm, feature, group = get_system_thread_group(jvm), body = std::move(body)] {
    std::string name = format_thread_name(feature);
    const ThreadAttachment attachment(jvm.vm, {JNI_VERSION_1_6, name.data(), group});
    body(attachment.get_jni());
  });
}

void start_java_thread(const JvmInterface& jvm, Feature feature,
                       std::function<void(JNIEnv*, const std::stop_token&)> body) {
  start_temporary_java_thread(jvm, feature,
                              [&jvm, token = get_shutdown_source().get_token(), body = std::move(body)](JNIEnv* jni) {
                                body(jni, token);
                                block_inside_jvm(jvm, jni);
                              });
}

}  // namespace jvmwatch
