// A minimal JVMTI agent: the baseline for jvmwatch's overhead.
#include <jvmti.h>

extern "C" JNIEXPORT jint Agent_OnLoad(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  void* jvmti = nullptr;
  return vm->GetEnv(&jvmti, JVMTI_VERSION_1_2);
}
