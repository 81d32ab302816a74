#pragma once

#include <functional>

#include "exporters/http/server.h"
#include "jvmwatch/v1/allocations.pb.h"

namespace jvmwatch {

using ProfileSource = std::function<v1::AllocationProfile()>;

// Adds /debug/pprof/allocs and /debug/pprof/heap, which as in Go differ only in the default sample type, and
// /debug/pprof/native.
void add_pprof_routes(HttpServer& server, const ProfileSource& get_heap_profile,
                      const ProfileSource& get_native_profile);

}  // namespace jvmwatch
