#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"
#include "exporters/http/address.h"

namespace jvmwatch {

// Paths of PEM files, which are read again when they change.
struct TlsClientFiles {
  std::string ca_path;           // If empty, the system's CA bundle
  std::string certificate_path;  // If empty, no client certificate
  std::string key_path;
};

struct HttpEndpoint {
  HostAndPort server;
  std::string target;                          // Can contain secrets
  std::map<std::string, std::string> headers;  // Can contain secrets
  std::optional<TlsClientFiles> tls;           // Empty for plain HTTP
};

struct HttpPost {
  const HttpEndpoint& endpoint;
  std::string_view content_type;
  std::string_view gzipped_body;
};

struct HttpClientResponse {
  unsigned status = 0;
  std::string retry_after;
  std::string body;
};

// Sends one request on a new connection. Fails if no response arrives by `deadline`. Name resolution has no timeout,
// so no other thread may wait indefinitely for the caller.
Result<HttpClientResponse> send_http_post(const HttpPost& post, MonotonicTime deadline);

}  // namespace jvmwatch
