#pragma once

#include "base/error.h"
#include "jvmwatch/v1/inspection.pb.h"

namespace jvmwatch {

// Returns the diagnostic command in jcmd syntax.
inline const char* get_inspection_command(v1::Inspection inspection) {
  switch (inspection) {
    case v1::INSPECTION_THREADS:
      return "Thread.print";
    case v1::INSPECTION_THREADS_AND_LOCKS:
      return "Thread.print -l";
    case v1::INSPECTION_FLAGS:
      return "VM.flags -all";
    case v1::INSPECTION_CHANGED_FLAGS:
      return "VM.flags";
    case v1::INSPECTION_HEAP_LAYOUT:
      return "GC.heap_info";
    default:
      throw_error("this agent does not support inspection {}", static_cast<int>(inspection));
  }
}

}  // namespace jvmwatch
