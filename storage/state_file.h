#pragma once

#include <string>

#include "jvmwatch/v1/report.pb.h"
#include "os/file.h"

namespace jvmwatch {

// Serializes `state` with its `ending` field last, for has_recorded_exit().
std::string serialize_state(const v1::Report& state);

// Whether the state file in `run_directory` has an exit kind, so its JVM was not killed. Reads only the last bytes.
bool has_recorded_exit(const FileDescriptor& run_directory);

}  // namespace jvmwatch
