#pragma once

#include <cstdint>
#include <functional>

#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// Observes the file descriptors and memory mappings that the JDK's native libraries create, by redirecting their
// imports of open, socket, mmap and the like. The calls' results and errno are unchanged.
//
// The hooks run after the call, inside a native method on an application thread.
struct HandleHooks {
  std::function<void(JNIEnv*, int descriptor)> on_descriptor_opened;  // Omits the lowest numbers
  std::function<void(JNIEnv*, uintptr_t address)> on_mapped;
  std::function<void(uintptr_t address)> on_unmapping;    // Before the call, while the address cannot be reused
  std::function<void(JNIEnv*, v1::Resource)> on_failure;  // EMFILE, or ENOMEM from mmap
};

// Call once, in the live phase.
void install_handle_hooks(const Jvm& jvm, HandleHooks hooks);

// Extends the hooks to the libraries that were loaded since. Does nothing before install_handle_hooks(). Thread-safe.
void hook_new_jdk_libraries();

// The mappings that the hooked libraries have created, minus those that they have removed.
int64_t get_hooked_mapping_count();

}  // namespace jvmwatch
