#pragma once

#include <optional>

#include "agent/incidents/incident.h"
#include "agent/incidents/incident_context.h"
#include "analysis/jvm/stacks.h"

namespace jvmwatch {

// From the message of an OutOfMemoryError that the JVM throws.
v1::Resource classify_resource(std::string_view description);

// Enqueues the event for `exhaustion`, and returns its incident.
Incident record_exhaustion(const IncidentContext& context, const v1::ResourceExhausted& exhaustion, Frames frames);

// For the ResourceExhausted callback, on the failing thread. It makes no Java call and no Java allocation.
v1::ResourceExhausted describe_exhaustion(const Jvm& jvm, JNIEnv* jni, jint flags, const char* description);

// The same for an OutOfMemoryError that Java code is constructing, for which the JVM posts no event. Removes the
// constructors from `frames`. Returns nullopt if no resource was exhausted, as for a preallocated or copied error.
std::optional<v1::ResourceExhausted> describe_library_error(const Jvm& jvm, JNIEnv* jni, jobject error, Frames& frames);

}  // namespace jvmwatch
