#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/time.h"
#include "exporters/tls/password_hash.h"
#include "exporters/tls/tls_context.h"

namespace jvmwatch {

struct RequestRateLimit {
  Duration interval{};
  int burst_count = 0;
};

// Which requests the server accepts. The default accepts all, over plain HTTP.
struct AccessPolicy {
  std::shared_ptr<const TlsContext> tls;
  std::map<std::string, PasswordHash> users;  // If empty, no authentication
  std::map<std::string, std::string> response_headers;
  std::optional<RequestRateLimit> rate_limit;
  std::string metrics_alias;  // A further path for /metrics
};

struct AccessControl {
  using ThreadStarter = std::function<void(std::function<void()> body)>;

  // Called on the server's thread for each connection and request. Null refuses it.
  std::function<std::shared_ptr<const AccessPolicy>()> get_policy;

  // Each is called when a policy first needs that thread.
  ThreadStarter start_handshake_thread;
  ThreadStarter start_password_thread;
};

}  // namespace jvmwatch
