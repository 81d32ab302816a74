#pragma once

#include "agent/hotspot/jvm.h"
#include "analysis/memory/evidence.h"
#include "os/cgroup.h"

namespace jvmwatch {

// Returns each resource's limit, the setting that defines it, and its usage (except for the heap).
// Never enters the JVM.
std::map<v1::Resource, v1::Limit> read_resource_limits(const Jvm& jvm, const v1::Sample& sample,
                                                       const CgroupStats& cgroup);

// Netty allocates direct memory outside the JDK's accounting, and has its own counter. Returns the limit of the loaded
// copy with the highest usage, or nullopt if no copy has a counter.
std::optional<v1::Limit> read_netty_limit(const Jvm& jvm, JNIEnv* jni);

}  // namespace jvmwatch
