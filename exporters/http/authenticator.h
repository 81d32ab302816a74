#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "exporters/http/access_policy.h"

namespace jvmwatch {

// A password from a request, and the hash that it must match.
struct PasswordCheck {
  std::string password;
  PasswordHash hash;
  bool is_known_user = false;  // If false, `hash` is another user's, so that the timing reveals no user names
  std::string cache_key;
};

// Returns nullopt unless `authorization` is a header of the Basic scheme. `policy` must have a user.
std::optional<PasswordCheck> parse_authorization(std::string_view authorization, const AccessPolicy& policy);

// Verifies passwords and caches the results, so that only a client's first request waits for a hash. Thread-safe.
class Authenticator {
 public:
  std::optional<bool> find_cached_result(const PasswordCheck& check);
  bool verify_password(const PasswordCheck& check);

 private:
  static constexpr size_t kMaxCacheEntries = 256;

  std::mutex mutex_;
  std::set<std::string> accepted_keys_;
  std::set<std::string> rejected_keys_;  // Separate, so that wrong passwords evict no correct one
};

}  // namespace jvmwatch
