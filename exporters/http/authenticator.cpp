#include "exporters/http/authenticator.h"

#include <boost/beast/core/detail/base64.hpp>

#include "base/text.h"

namespace jvmwatch {

std::optional<PasswordCheck> parse_authorization(std::string_view authorization, const AccessPolicy& policy) {
  constexpr std::string_view kScheme = "basic ";
  if (to_lowercase(authorization.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  const std::string_view encoded = trim_whitespace(authorization.substr(kScheme.size()));
  std::string credentials(encoded.size(), '\0');
  const auto [decoded_size, consumed_size] =
      boost::beast::detail::base64::decode(credentials.data(), encoded.data(), encoded.size());
  credentials.resize(decoded_size);
  const size_t colon = credentials.find(':');
  if (colon == std::string::npos || encoded.find_first_not_of('=', consumed_size) != std::string_view::npos) {
    return std::nullopt;
  }
  const auto user = policy.users.find(credentials.substr(0, colon));
  const bool is_known_user = user != policy.users.end();
  const PasswordHash& hash = (is_known_user ? user : policy.users.begin())->second;
  // The key covers the hash, so a cached result stays valid when the policy changes.
  const std::string key_text =
      std::format("{}:{}:{}:{}:{}:{}:{}", is_known_user, hash.digest_name, hash.iteration_count, hash.salt.size(),
                  hash.expected.size(), hash.salt, hash.expected);
  return PasswordCheck{credentials.substr(colon + 1), hash, is_known_user,
                       compute_digest("SHA256", key_text + credentials)};
}

std::optional<bool> Authenticator::find_cached_result(const PasswordCheck& check) {
  const std::lock_guard lock(mutex_);
  if (accepted_keys_.contains(check.cache_key)) return true;
  return rejected_keys_.contains(check.cache_key) ? std::optional(false) : std::nullopt;
}

bool Authenticator::verify_password(const PasswordCheck& check) {
  if (const std::optional<bool> result = find_cached_result(check)) return *result;
  const bool is_accepted = check.hash.verify_password(check.password) && check.is_known_user;
  const std::lock_guard lock(mutex_);
  std::set<std::string>& keys = is_accepted ? accepted_keys_ : rejected_keys_;
  if (keys.size() >= kMaxCacheEntries) keys.erase(keys.begin());
  keys.insert(check.cache_key);
  return is_accepted;
}

}  // namespace jvmwatch
