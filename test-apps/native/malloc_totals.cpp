// A JNI library that reads glibc's own count of allocated bytes, as the reference for the sampled estimates.
#include <dlfcn.h>
#include <jni.h>

#include <cstdint>

namespace {

// glibc's struct mallinfo2, which older headers lack.
struct MallocTotals {
  int64_t arena_bytes, free_chunks, fast_chunks, mappings, mapped_bytes, unused, fast_bytes, used_bytes, free_bytes,
      top;
};

}  // namespace

extern "C" JNIEXPORT jlong Java_triage_NativeScenarios_readMallocBytes(JNIEnv* /*jni*/, jclass /*scenarios*/) {
  const MallocTotals totals = reinterpret_cast<MallocTotals (*)()>(dlsym(RTLD_DEFAULT, "mallinfo2"))();
  return totals.used_bytes + totals.mapped_bytes;
}
