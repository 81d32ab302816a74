#include "exporters/web_config/policy_loader.h"

#include <sys/stat.h>

#include "exporters/web_config/toolkit_config.h"
#include "exporters/yaml/yaml_file.h"

namespace jvmwatch {
namespace {

// For an error that is not in the files, such as EMFILE.
constexpr Duration kReloadRetryDelay = 1s;

// False only if `path` is known to name no regular file.
bool may_be_regular_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? S_ISREG(status.st_mode) : errno != ENOENT && errno != ENOTDIR;
}

void check_protection_is_kept(const AccessPolicy& previous, const AccessPolicy& next) {
  const auto check_kept = [](bool was_enabled, bool is_enabled, std::string_view name) {
    if (was_enabled && !is_enabled)
      throw_error("the configuration no longer has {}; removing it needs a restart", name);
  };
  check_kept(previous.tls != nullptr, next.tls != nullptr, "TLS");
  check_kept(previous.tls && previous.tls->requires_client_certificate(),
             next.tls && next.tls->requires_client_certificate(), "client authentication");
  check_kept(!previous.users.empty(), !next.users.empty(), "basic authentication");
}

}  // namespace

PolicyLoader::PolicyLoader(PolicySources sources) : sources_(std::move(sources)) { result_ = load_policy(); }

const Result<std::shared_ptr<const AccessPolicy>>& PolicyLoader::refresh_policy() {
  if (!files_.has_changed() && (result_ || MonotonicClock::now() < retry_time_)) return result_;
  result_ = std::unexpected(std::string());  // In case the handler below throws std::bad_alloc
  try {
    result_ = load_policy();
  } catch (const std::exception& error) {
    retry_time_ = MonotonicClock::now() + kReloadRetryDelay;
    result_ = std::unexpected(error.what());
  }
  return result_;
}

AccessPolicy PolicyLoader::load_jmx_policy(const std::string& path) {
  std::string text;
  try {
    text = files_.read(path, YamlFile::kMaxBytes);
  } catch (const std::runtime_error& error) {
    if ((sources_.is_loopback || last_valid_policy_) && !may_be_regular_file(path)) return {};
    throw_error("cannot check for an httpServer section: {}", error.what());
  }
  return read_jmx_server_config(path, text, sources_.system_properties, files_);
}

std::shared_ptr<const AccessPolicy> PolicyLoader::load_policy() {
  files_ = {};
  AccessPolicy policy;
  if (sources_.web_config_path) {
    if (sources_.web_config_path->empty()) throw_error("web_config names no file");
    policy = read_toolkit_config(*sources_.web_config_path, files_);
  }
  if (sources_.jmx_config_path) {
    AccessPolicy jmx_policy = load_jmx_policy(*sources_.jmx_config_path);
    const bool has_tls_conflict = policy.tls && jmx_policy.tls;
    if (has_tls_conflict || (!policy.users.empty() && !jmx_policy.users.empty())) {
      throw_error("{} and {} both configure {}", *sources_.web_config_path, *sources_.jmx_config_path,
                  has_tls_conflict ? "TLS" : "basic authentication");
    }
    if (jmx_policy.tls) policy.tls = jmx_policy.tls;
    policy.users.merge(jmx_policy.users);
    policy.metrics_alias = jmx_policy.metrics_alias;
  }
  if (last_valid_policy_) check_protection_is_kept(*last_valid_policy_, policy);
  last_valid_policy_ = std::make_shared<AccessPolicy>(std::move(policy));
  return last_valid_policy_;
}

}  // namespace jvmwatch
