#pragma once

#include "agent/hotspot/management.h"
#include "agent/hotspot/vm_structs.h"
#include "agent/jvm/jvm_interface.h"
#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

// Adds HotSpot's own interfaces to the standard ones. Never destroyed.
struct Jvm : JvmInterface {
  explicit Jvm(JavaVM* java_vm) : JvmInterface(java_vm), structs(*this), management(*this) {}

  // The JVM may change these three until it is initialized.
  v1::Collector get_collector() const;
  bool has_generational_zgc() const;
  int64_t get_max_heap_bytes() const { return structs.read_flag<int64_t>("MaxHeapSize").value_or(0); }

  VmStructs structs;
  Management management;
};

}  // namespace jvmwatch
