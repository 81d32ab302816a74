#include "agent/endpoints/access_control.h"

#include "agent/jvm/jni_support.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "agent/runtime/native_thread.h"
#include "exporters/web_config/policy_loader.h"

namespace jvmwatch {
namespace {

PolicySources list_policy_sources(const Options& options, const Jvm& jvm) {
  const std::string& host = options.listen_address->host;
  PolicySources sources{.web_config_path = options.web_config_path,
                        .is_loopback = host == "127.0.0.1" || host == "::1"};
  if (options.mbeans_path.value_or("").empty()) return sources;
  sources.jmx_config_path = options.mbeans_path;
  for (const char* name : kKeyStorePropertyNames)
    sources.system_properties[name] = get_system_property(jvm.jvmti, name);
  return sources;
}

void report_policy_error(const std::string& error) {
  FeatureRegistry& features = get_feature_registry();
  error.empty() ? features.mark_recovered(Feature::kHttp) : features.mark_unavailable(Feature::kHttp, error);
  log_message(error.empty() ? "http is on again" : "http is off: " + error);
}

AccessControl::ThreadStarter make_thread_starter(Feature feature) {
  return [feature](std::function<void()> body) {
    if (!run_feature(feature, [&] { start_native_thread(feature, std::move(body)); })) {
      throw_error("cannot start {}", format_thread_name(feature));
    }
    get_feature_registry().mark_recovered(feature);
  };
}

}  // namespace

AccessControl create_access_control(const Options& options, const Jvm& jvm) {
  auto get_policy = [loader = std::make_shared<PolicyLoader>(list_policy_sources(options, jvm)),
                     last_error = std::string()]() mutable {
    const auto& policy = loader->refresh_policy();
    const std::string error = policy ? "" : policy.error();
    if (std::exchange(last_error, error) != error) report_policy_error(error);
    return policy.value_or(nullptr);
  };
  return {std::move(get_policy), make_thread_starter(Feature::kTls), make_thread_starter(Feature::kAuth)};
}

}  // namespace jvmwatch
