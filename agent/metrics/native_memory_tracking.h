#pragma once

#include <string_view>

#include "agent/hotspot/vm_structs.h"
#include "jvmwatch/v1/events.pb.h"

namespace jvmwatch {

constexpr const char* kNativeMemoryCommand = "VM.native_memory summary scale=b";

bool is_native_memory_tracked(const VmStructs& structs);

// Parses the output of kNativeMemoryCommand. Returns each category, and "Total".
google::protobuf::RepeatedPtrField<v1::NativeMemory> parse_native_memory(std::string_view summary);

}  // namespace jvmwatch
