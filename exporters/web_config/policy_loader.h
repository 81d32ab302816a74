#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "exporters/web_config/jmx_server_config.h"

namespace jvmwatch {

struct PolicySources {
  std::optional<std::string> web_config_path;
  std::optional<std::string> jmx_config_path;
  SystemProperties system_properties;
  bool is_loopback = false;  // If true, a jmx_config_path that names no file is not an error
};

// Keeps an AccessPolicy equal to what its files say. One thread at a time may use it.
class PolicyLoader {
 public:
  // Throws if the files request protection that cannot be provided, or may do so and cannot be read.
  explicit PolicyLoader(PolicySources sources);

  // Reloads the files if one has changed. Fails for the constructor's reasons, and if the new policy would remove TLS,
  // client certificates or authentication: a file that is being rewritten is empty for a moment.
  const Result<std::shared_ptr<const AccessPolicy>>& refresh_policy();

 private:
  std::shared_ptr<const AccessPolicy> load_policy();
  AccessPolicy load_jmx_policy(const std::string& path);

  const PolicySources sources_;
  WatchedFiles files_;
  std::shared_ptr<const AccessPolicy> last_valid_policy_;
  Result<std::shared_ptr<const AccessPolicy>> result_;
  MonotonicTime retry_time_;
};

}  // namespace jvmwatch
