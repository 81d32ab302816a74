#include "agent/metrics/native_memory_tracking.h"

#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {

bool is_native_memory_tracked(const VmStructs& structs) {
  const char* level = structs.read_flag<const char*>("NativeMemoryTracking").value_or(nullptr);
  return level != nullptr && std::string_view(level) != "off";
}

// The line formats are "Total: reserved=1, committed=2" and "-   Java Heap (reserved=1, committed=2)".
google::protobuf::RepeatedPtrField<v1::NativeMemory> parse_native_memory(std::string_view summary) {
  google::protobuf::RepeatedPtrField<v1::NativeMemory> categories;
  for (const std::string_view line : split(summary, '\n')) {
    const size_t reserved = line.find("reserved=");
    const size_t committed = line.find("committed=");
    const bool is_total = line.starts_with("Total:");
    if ((!is_total && !line.starts_with('-')) || reserved == line.npos || committed == line.npos) continue;
    v1::NativeMemory& category = *categories.Add();
    category.set_category(is_total ? "Total" : std::string(trim_whitespace(line.substr(1, reserved - 2))));
    category.set_reserved_bytes(find_number_after(line.substr(reserved), "reserved=").value_or(0));
    category.set_committed_bytes(find_number_after(line.substr(committed), "committed=").value_or(0));
  }
  return categories;
}

}  // namespace jvmwatch
