#pragma once

#include "analysis/heap/hprof/byte_source.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// Analyzes an HPROF file of `file_bytes` on all cores, within this process's memory limits, and shows the progress.
v1::HeapAnalysis analyze_dump_file(heap::ByteSource& source, uint64_t file_bytes, const v1::HeapQuery& query);

}  // namespace jvmwatch
