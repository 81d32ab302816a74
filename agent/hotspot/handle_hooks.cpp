#include "agent/hotspot/handle_hooks.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "agent/runtime/feature_registry.h"
#include "agent/runtime/native_thread.h"
#include "base/error.h"
#include "os/descriptor_table.h"
#include "os/import_table.h"

namespace jvmwatch {
namespace {

// The kernel assigns the lowest free number. So a JVM with fewer descriptors than this pays for no sampling, and a leak
// passes it early.
constexpr int64_t kMinObservedDescriptor = 64;

enum class JdkLibrary { kJava, kNio, kNet, kZip };

struct HandleHookState {
  const Jvm& jvm;
  HandleHooks hooks;
  std::string library_directory;
  pid_t pid = getpid();
  int64_t min_descriptor = std::min(kMinObservedDescriptor, read_descriptor_limit() / 4);
};

std::atomic<const HandleHookState*> handle_hook_state = nullptr;
std::atomic<int64_t> hooked_mapping_count = 0;

void call_hook(Feature feature, const auto& hook) {
  const HandleHookState& state = *handle_hook_state;
  const int error_code = errno;
  void* jni = nullptr;
  // libjava also opens descriptors in a child process, between fork and exec.
  if (state.pid == getpid() && !is_agent_thread() && state.jvm.vm->GetEnv(&jni, JNI_VERSION_1_6) == JNI_OK) {
    run_feature(feature, [&] { hook(state.hooks, static_cast<JNIEnv*>(jni)); });
  }
  errno = error_code;
}

void observe_failure(v1::Resource resource) {
  call_hook(Feature::kExhaustionEvents,
            [&](const HandleHooks& hooks, JNIEnv* jni) { hooks.on_failure(jni, resource); });
}

void observe_descriptor(int result) {
  if (result < 0 && errno == EMFILE) observe_failure(v1::RESOURCE_FILE_DESCRIPTORS);
  if (result < handle_hook_state.load()->min_descriptor) return;
  call_hook(Feature::kHandleOrigins,
            [&](const HandleHooks& hooks, JNIEnv* jni) { hooks.on_descriptor_opened(jni, result); });
}

void observe_descriptor_pair(int result, const int* descriptors) {
  observe_descriptor(result < 0 ? result : descriptors[0]);
  if (result == 0) observe_descriptor(descriptors[1]);
}

void observe_mapping(void* result) {
  if (result == MAP_FAILED) return errno == ENOMEM ? observe_failure(v1::RESOURCE_MEMORY_MAPPINGS) : void();
  ++hooked_mapping_count;
  call_hook(Feature::kHandleOrigins,
            [&](const HandleHooks& hooks, JNIEnv* jni) { hooks.on_mapped(jni, reinterpret_cast<uintptr_t>(result)); });
}

template <size_t kSize>
struct ImportName {
  consteval ImportName(const char (&name)[kSize]) { std::ranges::copy(name, text); }
  char text[kSize]{};
};

// One import of one library. Each has its own `original`, because another agent may have redirected only some.
template <JdkLibrary kLibrary, ImportName kName, typename Signature>
struct HookedImport;

template <JdkLibrary kLibrary, ImportName kName, typename Return, typename... Args>
struct HookedImport<kLibrary, kName, Return(Args...)> {
  // `Wrapper` is a stateless function object, called with the original function and the arguments.
  template <typename Wrapper>
  static void redirect(const void* library, Wrapper /*wrapper*/) {
    static std::atomic<Return (*)(Args...)> original = nullptr;
    if (!has_import(library, kName.text)) return;
    ImportSlot(library, kName.text)
        .redirect(original, +[](Args... args) -> Return { return Wrapper()(original.load(), args...); });
  }
};

template <JdkLibrary kLibrary>
void redirect_descriptor_imports(const void* library) {
  const auto open_one = [](auto original, auto... args) {
    const int result = original(args...);
    observe_descriptor(result);
    return result;
  };
  // open() is variadic, but on x86-64 and AArch64 Linux that does not change how its integer arguments are passed.
  HookedImport<kLibrary, "open", int(const char*, int, int)>::redirect(library, open_one);
  HookedImport<kLibrary, "open64", int(const char*, int, int)>::redirect(library, open_one);
  HookedImport<kLibrary, "JVM_Open", int(const char*, int, int)>::redirect(library, open_one);  // JDK 8
  HookedImport<kLibrary, "JVM_Socket", int(int, int, int)>::redirect(library, open_one);        // JDK 8
  HookedImport<kLibrary, "socket", int(int, int, int)>::redirect(library, open_one);
  HookedImport<kLibrary, "accept", int(int, sockaddr*, socklen_t*)>::redirect(library, open_one);
  HookedImport<kLibrary, "dup", int(int)>::redirect(library, open_one);
  HookedImport<kLibrary, "epoll_create", int(int)>::redirect(library, open_one);
  HookedImport<kLibrary, "epoll_create1", int(int)>::redirect(library, open_one);
  HookedImport<kLibrary, "eventfd", int(unsigned, int)>::redirect(library, open_one);
  HookedImport<kLibrary, "inotify_init", int()>::redirect(library, open_one);
  const auto open_pipe = [](auto original, int* descriptors, auto... flags) {
    const int result = original(descriptors, flags...);
    observe_descriptor_pair(result, descriptors);
    return result;
  };
  HookedImport<kLibrary, "pipe", int(int*)>::redirect(library, open_pipe);
  HookedImport<kLibrary, "pipe2", int(int*, int)>::redirect(library, open_pipe);
  HookedImport<kLibrary, "opendir", DIR*(const char*)>::redirect(library, [](auto original, const char* path) {
    DIR* result = original(path);
    observe_descriptor(result != nullptr ? dirfd(result) : -1);
    return result;
  });
}

template <JdkLibrary kLibrary>
void redirect_mapping_imports(const void* library) {
  const auto map = [](auto original, auto... args) {
    void* result = original(args...);
    observe_mapping(result);
    return result;
  };
  HookedImport<kLibrary, "mmap", void*(void*, size_t, int, int, int, off_t)>::redirect(library, map);
  HookedImport<kLibrary, "mmap64", void*(void*, size_t, int, int, int, off_t)>::redirect(library, map);
  HookedImport<kLibrary, "munmap", int(void*, size_t)>::redirect(
      library, [](auto original, void* address, size_t size) {
        --hooked_mapping_count;
        call_hook(Feature::kHandleOrigins,
                  [&](const HandleHooks& hooks, JNIEnv*) { hooks.on_unmapping(reinterpret_cast<uintptr_t>(address)); });
        return original(address, size);
      });
}

// Takes no lock of its own: the caller may be inside dlopen, and so hold the loader's.
template <JdkLibrary kLibrary>
void hook_library_once(const HandleHookState& state, const char* file_name) {
  static std::atomic_flag is_hooked;
  if (is_hooked.test()) return;
  const std::string path = find_loaded_library(state.library_directory + file_name);
  if (path.empty() || is_hooked.test_and_set()) return;
  // Waits until the library is relocated, and keeps it loaded.
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const link_map* library = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0) throw_error("cannot open {}", path);
  redirect_descriptor_imports<kLibrary>(library->l_ld);
  if constexpr (kLibrary == JdkLibrary::kNio) redirect_mapping_imports<kLibrary>(library->l_ld);
}

}  // namespace

void install_handle_hooks(const Jvm& jvm, HandleHooks hooks) {
  const std::string path = find_loaded_library("/libjava.so");
  if (path.empty()) throw_error("libjava.so is not loaded");
  handle_hook_state = new HandleHookState{jvm, std::move(hooks), path.substr(0, path.rfind('/'))};
  hook_new_jdk_libraries();
}

void hook_new_jdk_libraries() {
  const HandleHookState* state = handle_hook_state;
  if (state == nullptr) return;
  run_feature(Feature::kHandleOrigins, [&] {
    hook_library_once<JdkLibrary::kJava>(*state, "/libjava.so");
    hook_library_once<JdkLibrary::kNio>(*state, "/libnio.so");
    hook_library_once<JdkLibrary::kNet>(*state, "/libnet.so");
    // Since JDK 9, ZipFile reads through RandomAccessFile.
    if (state->jvm.version == 8) hook_library_once<JdkLibrary::kZip>(*state, "/libzip.so");
  });
}

int64_t get_hooked_mapping_count() { return hooked_mapping_count; }

}  // namespace jvmwatch
