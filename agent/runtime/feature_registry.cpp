#include "agent/runtime/feature_registry.h"

#include <format>

#include "agent/runtime/logger.h"
#include "base/text.h"

namespace jvmwatch {

void FeatureRegistry::disable(Feature feature, std::string_view reason) noexcept try {
  if (is_ignoring_failures_) return;
  mark_unavailable(feature, reason);
  if (states_.at(std::to_underlying(feature)).has_logged.test_and_set()) return;
  log_message(std::format("{} is off: {}", get_feature_name(feature), reason));
} catch (const std::exception&) {
  return;  // Ignores std::bad_alloc: reporting a failure must not abort the JVM
}

void FeatureRegistry::mark_unavailable(Feature feature, std::string_view reason) noexcept try {
  const std::lock_guard lock(mutex_);
  states_.at(std::to_underlying(feature)).disabled_reason = to_valid_utf8(reason);
} catch (const std::exception&) {
  return;  // As in disable()
}

void FeatureRegistry::mark_recovered(Feature feature) {
  const std::lock_guard lock(mutex_);
  State& state = states_.at(std::to_underlying(feature));
  state.disabled_reason.reset();
  state.backoff = {};
  state.retry_time = MonotonicTime();
}

bool FeatureRegistry::is_disabled(Feature feature) const {
  const std::lock_guard lock(mutex_);
  return states_.at(std::to_underlying(feature)).disabled_reason.has_value();
}

std::map<std::string, std::string> FeatureRegistry::list_disabled() const {
  std::map<std::string, std::string> reasons;
  const std::lock_guard lock(mutex_);
  for (const auto& [feature, name] : kFeatureNames) {
    if (const auto& reason = states_.at(std::to_underlying(feature)).disabled_reason) reasons.emplace(name, *reason);
  }
  return reasons;
}

void FeatureRegistry::record_failure(Feature feature, std::string_view reason, MonotonicTime now) noexcept {
  disable(feature, reason);
  if (get_failure_policy(feature) == FailurePolicy::kRecord) return;
  const std::lock_guard lock(mutex_);
  if (now < get_retry_time(feature)) return;  // Concurrent failures count as one
  State& state = states_[std::to_underlying(feature)];
  state.backoff = std::clamp(2 * state.backoff, kMinBackoff, kMaxBackoff);
  state.retry_time = now + state.backoff;
}

void FeatureRegistry::record_success(Feature feature, MonotonicTime now) {
  if (has_backoff(feature) && now >= get_retry_time(feature)) mark_recovered(feature);
}

constinit FeatureRegistryStorage feature_registry_storage;

}  // namespace jvmwatch
