#pragma once

#include <jvmti.h>

namespace jvmwatch {

// The standard interfaces of the JVM that loaded the agent.
class JvmInterface {
 public:
  explicit JvmInterface(JavaVM* java_vm);

  bool has_virtual_threads() const { return version >= 19; }
  void enable_event(jvmtiEvent event) const;

  // Returns a symbol that libjvm.so exports, or null.
  void* find_symbol(const char* name) const;

  JavaVM* vm;
  jvmtiEnv* jvmti;
  int version;  // The JDK's feature release: 8, 11, 17...

 private:
  void* libjvm_;
};

}  // namespace jvmwatch
