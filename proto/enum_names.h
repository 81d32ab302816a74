#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "jvmwatch/v1/events.pb.h"

// Enum values as they appear in text and in labels: PAUSE_KIND_CONCURRENT_PHASE is "concurrent_phase".
namespace jvmwatch {

inline std::string format_enum_name(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) ? to_lowercase(name.substr(prefix.size())) : "unknown";
}

inline std::string format_enum(v1::PauseKind kind) { return format_enum_name(PauseKind_Name(kind), "PAUSE_KIND_"); }
inline std::string format_enum(v1::Resource resource) { return format_enum_name(Resource_Name(resource), "RESOURCE_"); }
inline std::string format_enum(v1::Collector kind) { return format_enum_name(Collector_Name(kind), "COLLECTOR_"); }
inline std::string format_enum(v1::ThreadState state) {
  return format_enum_name(ThreadState_Name(state), "THREAD_STATE_");
}

}  // namespace jvmwatch
