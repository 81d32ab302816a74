#pragma once

#include <string>
#include <vector>

#include "analysis/threads/parsed_dump.h"
#include "cli/attach/jvm_process.h"

namespace jvmwatch {

// Analyzes the thread dumps in `paths`, where "-" means stdin. Throws if there is none.
v1::ThreadDump analyze_thread_dump_files(const std::vector<std::string>& paths);

// Runs Thread.dump_to_file, which includes the unmounted virtual threads, with a temporary file in the JVM's /tmp.
ParsedDump dump_all_threads(const JvmProcess& jvm);

}  // namespace jvmwatch
