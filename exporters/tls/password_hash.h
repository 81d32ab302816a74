#pragma once

#include <string>
#include <string_view>

namespace jvmwatch {

// What a configuration stores of one user's password.
struct PasswordHash {
  enum class Scheme {
    kSaltedDigest,  // Of "SALT:PASSWORD"
    kPbkdf2,
    kBcrypt,
  };

  // Throws unless `text` is in the format $2y$COST$SALT_AND_HASH.
  static PasswordHash parse_bcrypt(const std::string& text);
  static PasswordHash hash_plaintext(std::string_view password);

  // Takes up to seconds. Its duration does not depend on how much of `password` is correct.
  bool verify_password(const std::string& password) const;

  Scheme scheme{};
  std::string expected;  // Binary, except for kBcrypt
  std::string digest_name;
  std::string salt;
  int iteration_count = 0;
};

std::string compute_digest(const std::string& digest_name, std::string_view bytes);

}  // namespace jvmwatch
