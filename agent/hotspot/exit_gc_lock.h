#pragma once

#include "agent/hotspot/jvm.h"
#include "agent/jvm/jni_support.h"

namespace jvmwatch {

// JDK 8 stops G1's marking thread before VMDeath. If a pause then starts a marking cycle, the next pause waits for that
// thread forever, and the JVM hangs. The agent's work at exit would leave time for both, so it disables collection.
class ExitGcLock {
 public:
  void prepare(const Jvm& jvm, JNIEnv* jni) {
    if (jvm.version != 8 || jvm.get_collector() != v1::COLLECTOR_G1) return;
    jbyteArray array = jni->NewByteArray(1);
    check_jni(jni, "NewByteArray");
    array_ = static_cast<jarray>(jni->NewGlobalRef(array));
  }

  // At VMDeath. Enters a JNI critical region that never ends, so threads that need a collection block until the exit.
  void acquire(JNIEnv* jni) const {
    if (array_ != nullptr) jni->GetPrimitiveArrayCritical(array_, nullptr);
  }

 private:
  jarray array_ = nullptr;
};

}  // namespace jvmwatch
