#pragma once

#include <string>

namespace jvmwatch {

// Has the agent in the process `target` send a snapshot as HPROF, saves it as `path`, and prints a summary. `path` must
// not exist, and appears only once it is complete. It is opened by this process, so the JVM needs no access to it.
void export_hprof(const std::string& target, const std::string& path, bool should_redact, bool use_json);

}  // namespace jvmwatch
