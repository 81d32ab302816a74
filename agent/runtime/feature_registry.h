#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "agent/runtime/feature.h"
#include "base/time.h"

namespace jvmwatch {

// Records which features are disabled, and why. Thread-safe; its mutex is a leaf lock.
class FeatureRegistry {
 public:
  static constexpr Duration kMinBackoff = 1s;
  static constexpr Duration kMaxBackoff = 5min;

  // Logs only the first failure of each feature.
  void disable(Feature feature, std::string_view reason) noexcept;

  // Disables `feature` without logging, for a capability that this JVM lacks.
  void mark_unavailable(Feature feature, std::string_view reason) noexcept;

  void mark_recovered(Feature feature);
  bool is_disabled(Feature feature) const;

  // Maps the name of each disabled feature to the reason.
  std::map<std::string, std::string> list_disabled() const;

  // Disables `feature` and, unless its policy is kRecord, starts a backoff that doubles with each failed retry.
  void record_failure(Feature feature, std::string_view reason, MonotonicTime now) noexcept;

  // Recovers `feature` if its backoff has expired.
  void record_success(Feature feature, MonotonicTime now);

  // True from record_failure() until the recovery.
  bool has_backoff(Feature feature) const { return get_retry_time(feature) != MonotonicTime(); }

  bool is_suspended(Feature feature, MonotonicTime now) const {
    return get_failure_policy(feature) == FailurePolicy::kSuspend && now < get_retry_time(feature);
  }

  // Makes disable() a no-op: calls into a JVM that is shutting down are expected to fail.
  void ignore_failures() { is_ignoring_failures_ = true; }

 private:
  struct State {
    std::optional<std::string> disabled_reason;
    std::atomic_flag has_logged;
    Duration backoff{};
    std::atomic<MonotonicTime> retry_time;  // Written under the mutex
  };

  MonotonicTime get_retry_time(Feature feature) const {
    return states_[std::to_underlying(feature)].retry_time.load(std::memory_order_relaxed);
  }

  mutable std::mutex mutex_;
  std::array<State, kFeatureNames.size()> states_{};
  std::atomic<bool> is_ignoring_failures_ = false;
};

// The union prevents destruction, because exit() runs while other threads still use the registry.
union FeatureRegistryStorage {
  constexpr FeatureRegistryStorage() noexcept : registry() {}
  ~FeatureRegistryStorage() {}  // NOLINT(modernize-use-equals-default): a defaulted destructor would be deleted

  FeatureRegistry registry;
};
extern constinit FeatureRegistryStorage feature_registry_storage;

inline FeatureRegistry& get_feature_registry() noexcept { return feature_registry_storage.registry; }

// Runs `work`. If it throws, disables `feature`; get_failure_policy() defines the effect on later calls. Returns false
// if `work` threw or was skipped, so a loop must compute its next deadline outside `work`.
template <typename Work>
bool run_feature(Feature feature, const Work& work) noexcept {
  FeatureRegistry& registry = get_feature_registry();
  const bool has_failed = registry.has_backoff(feature);
  if (has_failed && registry.is_suspended(feature, MonotonicClock::now())) return false;
  try {
    work();
    if (has_failed) registry.record_success(feature, MonotonicClock::now());
    return true;
  } catch (const std::exception& error) {
    registry.record_failure(feature, error.what(), MonotonicClock::now());
    return false;
  }
}

}  // namespace jvmwatch
