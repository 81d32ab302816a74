// A fake profiler: requests the allocation sampling capability, which only one agent can hold, and prints the result.
#include <jvmti.h>

#include <cstdio>

extern "C" JNIEXPORT jint Agent_OnLoad(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  void* jvmti = nullptr;
  if (vm->GetEnv(&jvmti, JVMTI_VERSION_1_2) != JNI_OK) return JNI_ERR;
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_sampled_object_alloc_events = 1;
  const bool is_granted = static_cast<jvmtiEnv*>(jvmti)->AddCapabilities(&capabilities) == JVMTI_ERROR_NONE;
  std::fprintf(stderr, "profiler: %s\n", is_granted ? "granted" : "refused");
  return JNI_OK;
}

extern "C" JNIEXPORT jint Agent_OnAttach(JavaVM* vm, char* options, void* reserved) {
  return Agent_OnLoad(vm, options, reserved);
}
