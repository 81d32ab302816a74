#pragma once

#include "analysis/heap/analysis.h"
#include "analysis/heap/hprof/byte_source.h"

namespace jvmwatch::heap {

// Analyzes an HPROF file, which may be truncated. Throws if it is malformed. The caller sets `analysis_nanos`.
// `sample_handles` are the addresses of JNI global references whose objects are to be located.
v1::HeapAnalysis analyze_dump(ByteSource& source, const AnalysisOptions& options,
                              std::span<const uint64_t> sample_handles = {}, std::string_view command = {});

}  // namespace jvmwatch::heap
