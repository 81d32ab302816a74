// The JNI library of agent.NativeHookScenarios: calls each allocation function, also during dlopen and fork.
#include <dlfcn.h>
#include <jni.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <new>
#include <string>
#include <thread>

namespace {

// The same order as NativeHookScenarios.Function.
enum class Function {
  kMalloc,
  kCalloc,
  kRealloc,
  kPosixMemalign,
  kAlignedAlloc,
  kNew,
  kAlignedNew,
  kStrdup,
  kTable,
  kMmap,
  kMremap,
  kTrimmedMmap,
};

constexpr size_t kAlignment = 64;

// Initialized by relocations, like the allocator tables of many C libraries.
void* (*volatile table_malloc)(size_t) = &malloc;
void (*volatile table_free)(void*) = &free;

void* map_anonymous(size_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void* allocate_block(Function function, size_t size) {
  using enum Function;
  void* block = nullptr;
  switch (function) {
    case kMalloc:
      return malloc(size);
    case kCalloc:
      return calloc(size / 8, 8);
    case kRealloc:
      return realloc(malloc(size / 2), size);
    case kPosixMemalign:
      return posix_memalign(&block, kAlignment, size) == 0 ? block : nullptr;
    case kAlignedAlloc:
      return aligned_alloc(kAlignment, size);
    case kNew:
      return operator new[](size);
    case kAlignedNew:
      return operator new(size, std::align_val_t{kAlignment}, std::nothrow);
    case kStrdup:
      return strdup(std::string(size - 1, 'x').c_str());
    case kTable:
      return table_malloc(size);
    case kMmap:
      return map_anonymous(size);
    case kMremap:
      return mremap(map_anonymous(size * 2), size * 2, size, MREMAP_MAYMOVE);
    case kTrimmedMmap:
      block = map_anonymous(size * 2);
      munmap(block, size);
      return static_cast<char*>(block) + size;
  }
  return block;
}

void free_block(Function function, void* block, size_t size) {
  using enum Function;
  if (function == kNew) return operator delete[](block, size);
  if (function == kAlignedNew) return operator delete(block, std::align_val_t{kAlignment});
  if (function == kTable) return table_free(block);
  if (function < kMmap) return free(block);
  munmap(block, size);
}

// The sizes make each call a candidate for a sample.
bool has_correct_failures() {
  constexpr size_t kLargeSize = 4 << 20;
  const volatile size_t impossible_size = SIZE_MAX / 4;
  errno = EDOM;
  void* volatile block = map_anonymous(kLargeSize);
  bool is_correct = munmap(block, kLargeSize) == 0 && errno == EDOM;
  is_correct = is_correct && map_anonymous(impossible_size) == MAP_FAILED && errno == ENOMEM;
  block = malloc(kLargeSize);
  errno = 0;
  void* const volatile enlarged = realloc(block, impossible_size);
  is_correct = is_correct && enlarged == nullptr && errno == ENOMEM;
  free(block);
  return is_correct;
}

// The child has one thread, and copies of any locks that the others held.
bool can_allocate_after_fork() {
  const pid_t pid = fork();
  if (pid == 0) {
    for (int i = 0; i < 16; ++i) munmap(map_anonymous(1 << 20), 1 << 20);
    _exit(0);
  }
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace

extern "C" {

JNIEXPORT jlong Java_agent_NativeHookScenarios_allocate(JNIEnv* /*jni*/, jclass /*type*/, jint function, jint size) {
  void* const volatile block = allocate_block(static_cast<Function>(function), size);  // Prevents a tail call
  return reinterpret_cast<jlong>(block);
}

JNIEXPORT void Java_agent_NativeHookScenarios_release(JNIEnv* /*jni*/, jclass /*type*/, jint function, jlong block,
                                                      jint size) {
  free_block(static_cast<Function>(function), reinterpret_cast<void*>(block), size);
}

// Loads and unloads the library at `path`, and allocates on a new thread that the JVM does not know.
JNIEXPORT jboolean Java_agent_NativeHookScenarios_runLoaderCheck(JNIEnv* jni, jclass /*type*/, jstring path,
                                                                 jboolean should_fork) {
  const char* characters = jni->GetStringUTFChars(path, nullptr);
  void* library = dlopen(characters, RTLD_LAZY);
  jni->ReleaseStringUTFChars(path, characters);
  if (library == nullptr) return JNI_FALSE;
  bool is_correct = false;
  std::thread([&] {
    is_correct = reinterpret_cast<bool (*)()>(dlsym(library, "allocate_and_throw"))() && has_correct_failures();
  }).join();
  return dlclose(library) == 0 && is_correct && (should_fork == JNI_FALSE || can_allocate_after_fork());
}

// Returns the thread's CPU nanoseconds for `count` calls each of malloc and free.
JNIEXPORT jlong Java_agent_NativeHookScenarios_timeMallocLoop(JNIEnv* /*jni*/, jclass /*type*/, jint count) {
  const auto read_nanos = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  };
  std::array<void* volatile, 64> blocks{};
  const int64_t start_nanos = read_nanos();
  for (uint32_t i = 0; i < static_cast<uint32_t>(count); ++i) {
    free(blocks[i % blocks.size()]);
    blocks[i % blocks.size()] = malloc(16 + i * 40 % 256);
  }
  const int64_t nanos = read_nanos() - start_nanos;
  for (void* block : blocks) free(block);
  return nanos;
}
}
