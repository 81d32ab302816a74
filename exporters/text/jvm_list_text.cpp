#include "exporters/text/jvm_list_text.h"

#include <format>

#include "base/time.h"
#include "exporters/text/table.h"
#include "proto/enum_names.h"

namespace jvmwatch {

std::string format_jvm_list(const v1::JvmList& list, Style style) {
  Table table({">PID", ">UID", "JAVA", "GC", ">UPTIME", ">HEAP", ">MAX", ">RSS", ">GC LOAD", "AGENT", "MAIN"});
  for (const v1::JvmSummary& jvm : list.jvms()) {
    const char* agent = jvm.agent() ? "yes" : "no";
    table.add_row({std::to_string(jvm.pid()), std::to_string(jvm.uid()),
                   format_cell(jvm.java_version().substr(0, jvm.java_version().find('-'))),
                   jvm.collector() == v1::COLLECTOR_UNKNOWN ? kUnknownCell : format_enum(jvm.collector()),
                   format_duration(from_nanos(jvm.uptime_nanos())),
                   format_bytes_cell(jvm.has_heap_used_bytes(), jvm.heap_used_bytes()),
                   format_bytes_cell(jvm.has_heap_max_bytes(), jvm.heap_max_bytes()),
                   format_bytes(jvm.resident_bytes()),
                   jvm.has_gc_load() ? std::format("{:.1f}%", 100 * jvm.gc_load()) : kUnknownCell,
                   jvm.has_agent() ? agent : kUnknownCell, format_cell(jvm.main())});
  }
  return table.format(style);
}

}  // namespace jvmwatch
