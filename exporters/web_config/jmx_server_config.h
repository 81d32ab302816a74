#pragma once

#include <map>
#include <string>

#include "exporters/http/access_policy.h"
#include "os/watched_files.h"

namespace jvmwatch {

using SystemProperties = std::map<std::string, std::string>;

// The defaults of the key store and the trust store.
inline constexpr const char* kKeyStorePropertyNames[] = {"javax.net.ssl.keyStore", "javax.net.ssl.keyStorePassword",
                                                         "javax.net.ssl.trustStore",
                                                         "javax.net.ssl.trustStorePassword"};

// Reads the httpServer section in `text`, the contents of the jmx_exporter configuration `path`. Throws on any error,
// unless `text` clearly has no such section.
AccessPolicy read_jmx_server_config(const std::string& path, const std::string& text,
                                    const SystemProperties& properties, WatchedFiles& files);

}  // namespace jvmwatch
