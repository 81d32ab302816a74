#pragma once

#include <string>

#include "exporters/http/access_policy.h"
#include "os/watched_files.h"

namespace jvmwatch {

// Reads a web configuration of Prometheus's exporter toolkit, and the files that it names. Throws on any error.
AccessPolicy read_toolkit_config(const std::string& path, WatchedFiles& files);

}  // namespace jvmwatch
