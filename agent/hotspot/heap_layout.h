#pragma once

#include "agent/hotspot/class_metadata.h"
#include "agent/hotspot/object_layout.h"

namespace jvmwatch {

// Reads objects and their classes directly from memory, which is safe only at a safepoint.
struct HeapLayout {
  // Throws if a required VMStructs entry is missing.
  HeapLayout(const VmStructs& structs, int jdk_version) : objects(structs), classes(structs, jdk_version) {}

  ObjectLayout objects;
  ClassMetadata classes;
};

}  // namespace jvmwatch
