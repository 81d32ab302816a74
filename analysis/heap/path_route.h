#pragma once

#include "analysis/heap/name_table.h"

namespace jvmwatch::heap {

// What a path from a GC root has passed through, for choosing between the paths to one object.
//
// A *registry* is a collection that is not in a field of the application, and may merely also refer to its entries. A
// *JDK registry* belongs to a service of the JDK, such as the MBean server or the list of shutdown hooks: it is not a
// queue, and is behind a static field of the JDK or two of its instance fields. A static field leaves both.
struct PathRoute {
  bool has_custom_field : 1;  // A field from outside the JDK
  bool has_application_field : 1;
  bool has_application_owner : 1;  // The last label outside a collection is the application's
  bool is_in_registry : 1;
  bool is_in_jdk_registry : 1;
  bool is_in_registered_object : 1;  // Has followed a field from outside the JDK, in a JDK registry
  uint8_t jdk_field_count : 2;       // Consecutive, up to kServiceFieldCount

  static constexpr uint8_t kServiceFieldCount = 2;

  // The route after an edge with `label` from an object of class `source`.
  PathRoute append(const TypeTraits& source, const Label& label) const {
    PathRoute next = *this;
    const bool is_custom_field = label.is_field() && label.is_outside_jdk();
    next.has_custom_field |= is_custom_field;
    next.has_application_field |= is_custom_field && label.is_application();
    if (label.is_in_collection) {
      next.is_in_registry |= !has_application_owner;
      next.is_in_jdk_registry |= jdk_field_count == kServiceFieldCount && !source.is_queue;
      next.jdk_field_count = 0;
    } else {
      next.has_application_owner = label.is_application();
      const bool is_jdk_field = label.is_field() && !is_custom_field;
      next.jdk_field_count = !is_jdk_field ? 0 : jdk_field_count == 0 ? 1 : kServiceFieldCount;
    }
    next.is_in_registered_object |= is_in_jdk_registry && is_custom_field;
    if (label.kind == v1::PathStep::STATIC_FIELD) {
      next.is_in_registry = next.is_in_jdk_registry = next.is_in_registered_object = false;
      next.jdk_field_count = is_custom_field ? 0 : kServiceFieldCount;
    }
    return next;
  }
};

}  // namespace jvmwatch::heap
