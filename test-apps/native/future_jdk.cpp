// An agent that makes the JVM look like an unknown release: version 99, with G1's monitoring fields renamed.
#include <dlfcn.h>
#include <jvmti.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string_view>

namespace {

template <typename T>
void overwrite(uintptr_t address, T value) {
  const uintptr_t page_bytes = getpagesize();
  mprotect(reinterpret_cast<void*>(address / page_bytes * page_bytes), page_bytes, PROT_READ | PROT_WRITE);
  *reinterpret_cast<T*>(address) = value;
}

uintptr_t read_symbol(const char* name) { return *static_cast<uintptr_t*>(dlsym(RTLD_DEFAULT, name)); }

jvmtiError JNICALL get_version_number(jvmtiEnv* /*jvmti*/, jint* version) {
  *version = JVMTI_VERSION_INTERFACE_JVMTI | 99 << JVMTI_VERSION_SHIFT_MAJOR;
  return JVMTI_ERROR_NONE;
}

}  // namespace

extern "C" JNIEXPORT jint Agent_OnLoad(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  jvmtiEnv* jvmti = nullptr;
  vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2);
  overwrite(reinterpret_cast<uintptr_t>(&jvmti->functions->GetVersionNumber), &get_version_number);
  const uintptr_t stride = read_symbol("gHotSpotVMStructEntryArrayStride");
  for (uintptr_t entry = read_symbol("gHotSpotVMStructs"); const char* type = *reinterpret_cast<char**>(entry);
       entry += stride) {
    if (std::string_view(type) == "G1MonitoringSupport") overwrite<const char*>(entry, "Renamed");
  }
  return JNI_OK;
}
